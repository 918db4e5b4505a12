package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"heddle/internal/yarn"
)

var manualPagesCommand = command{
	name:     "manual-pages",
	synopsis: "DIR",
	about:    "Writes a manual page for heddle, and one for each command, into DIR. tools/release runs this.",
	operands: trailingOperands,
	run:      writeManualPages,
}

func writeManualPages(_ context.Context, c *commandLine) error {
	if len(c.operands) != 1 {
		return usagef("name one directory")
	}
	dir := c.operand()
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	pages := []*manualPage{overviewPage()}
	for _, cmd := range listedCommands() {
		pages = append(pages, cmd.manualPage())
	}
	var err error
	for _, page := range pages {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, page.name+".1"), []byte(page.roff.String()), 0o644))
	}
	return err
}

func overviewPage() *manualPage {
	page := newManualPage("heddle", "Apache Hadoop YARN in one binary", "heddle", "COMMAND [FLAGS]")
	page.section("COMMANDS")
	for _, cmd := range listedCommands() {
		page.item("heddle-"+cmd.name, "(1)", cmd.summary)
	}
	page.section("ENVIRONMENT")
	page.item("YARN_CONF_DIR, HADOOP_CONF_DIR", "", "The directory of yarn-site.xml and Hadoop's other files. The first that is set counts.")
	page.section("SEE ALSO")
	page.text("README.md and docs/, which a package puts in /usr/share/doc/heddle.")
	return page
}

func (cmd command) manualPage() *manualPage {
	page := newManualPage("heddle-"+cmd.name, cmd.summary, "heddle "+cmd.name, cmd.synopsis)
	page.section("DESCRIPTION")
	page.text(cmd.about)
	for i, o := range cmd.listedOptions() {
		if i == 0 {
			page.section("OPTIONS")
		}
		page.item(strings.Join(o.spellings(), ", "), " "+o.values, o.usage)
	}
	if len(cmd.examples) > 0 {
		page.section("EXAMPLES")
		page.verbatim(strings.Join(cmd.examples, "\n"))
	}
	page.section("SEE ALSO")
	page.text("heddle(1)")
	return page
}

// A manualPage is written with the macros of man(7).
type manualPage struct {
	name string
	roff strings.Builder
}

// newManualPage writes the title, the name and the synopsis. The title has no date, so that builds of one version are the same.
func newManualPage(name, summary, invocation, synopsis string) *manualPage {
	page := &manualPage{name: name}
	fmt.Fprintf(&page.roff, ".TH %s 1 \"\" \"Heddle %s\" \"Heddle Manual\"\n.nh\n.ad l\n", strings.ToUpper(name), yarn.HeddleVersion())
	page.section("NAME")
	fmt.Fprintf(&page.roff, "%s \\- %s\n", name, escapeRoff(summary))
	page.section("SYNOPSIS")
	page.term(invocation, " "+synopsis)
	return page
}

func (p *manualPage) section(title string) { fmt.Fprintf(&p.roff, ".SH %s\n", title) }

func (p *manualPage) term(bold, plain string) {
	fmt.Fprintf(&p.roff, "\\fB%s\\fR%s\n", escapeRoff(bold), escapeRoff(strings.TrimRight(plain, " ")))
}

func (p *manualPage) item(bold, plain, description string) {
	p.roff.WriteString(".TP\n")
	p.term(bold, plain)
	p.text(description)
}

// text writes paragraphs, which empty lines separate.
func (p *manualPage) text(text string) {
	for line := range strings.SplitSeq(text, "\n") {
		if line == "" {
			p.roff.WriteString(".PP\n")
			continue
		}
		fmt.Fprintf(&p.roff, "\\&%s\n", escapeRoff(line)) // \& keeps a leading dot from being read as a macro
	}
}

func (p *manualPage) verbatim(text string) {
	p.roff.WriteString(".nf\n")
	p.text(text)
	p.roff.WriteString(".fi\n")
}

// escapeRoff protects the characters that roff reads as an escape, or sets in a typographic form that a shell would not take.
func escapeRoff(text string) string {
	return strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`).Replace(text)
}
