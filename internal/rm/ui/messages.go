package ui

import (
	"fmt"
	"html/template"
	"regexp"
	"strings"
	"sync"
)

// names finds what a message may name: an id, a queue's path, or a node after the word "on" or "node".
// What comes before a name keeps it from being part of a setting, a path or a URL.
var names = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[\s("'\[:])(?:` +
		`((?:application|appattempt|container)_e?\d+(?:_\d+)+)|` +
		`(root(?:\.[\w-]+)+)|` +
		`(?:on|[Nn]ode) ([\w.-]+:\d+)\b)`)
})

// withoutColours is for diagnostics, which often quote the end of a log.
func withoutColours(message string) string { return string(stripEscapes(nil, []byte(message), nil)) }

// excerpt is the start of a message, for a row of a table.
func excerpt(message string) string {
	start := fmt.Sprintf("%.240s", message)
	if len(start) < len(message) {
		start += "…"
	}
	return withoutColours(start)
}

// maxLinks bounds how much a message can grow by its links.
const maxLinks = 100

// Linked gives a message as HTML, with links to what it names.
func (v viewer) Linked(message string) template.HTML {
	message = withoutColours(message)
	var out strings.Builder
	written := 0
	for _, at := range names().FindAllStringSubmatchIndex(message, maxLinks) {
		for group, linkTo := range []func(string) string{v.toID, v.ToQueue, v.toNodeNamed} {
			start, end := at[2*group+2], at[2*group+3]
			if start < 0 {
				continue
			}
			name := message[start:end]
			if link := linkTo(name); link != "" {
				out.WriteString(template.HTMLEscapeString(message[written:start]))
				out.WriteString(`<a href="` + template.HTMLEscapeString(link) + `">` + template.HTMLEscapeString(name) + "</a>")
				written = end
			}
		}
	}
	out.WriteString(template.HTMLEscapeString(message[written:]))
	return template.HTML(out.String())
}
