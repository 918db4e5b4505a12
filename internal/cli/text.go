package cli

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"golang.org/x/term"
)

// printable escapes the control characters with which other people's text could take over a terminal. Line breaks and tabs stay.
func printable(text string) string {
	return escape(strings.ReplaceAll(text, "\r\n", "\n"), func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

func escape(text string, spell func(rune) string) string {
	var out strings.Builder
	for _, r := range text {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			out.WriteString(spell(r))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

var lineBreaks = strings.NewReplacer("\n", `\n`, "\t", `\t`)

// oneLine is printable that also escapes line breaks and tabs, so that a name cannot pass for another row or column.
func oneLine(text string) string { return lineBreaks.Replace(printable(text)) }

// shellWord quotes text for a shell, if it needs that.
func shellWord(text string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("/._-", r)
	}
	if text != "" && !strings.ContainsFunc(text, special) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return strconv.Itoa(count) + " " + noun
}

func onTerminal() bool { return term.IsTerminal(int(os.Stdout.Fd())) }

// section starts a table under a heading, which is left out if it has no rows.
func section(out *strings.Builder, heading string, rows int) *tabwriter.Writer {
	if rows > 0 {
		fmt.Fprintf(out, "\n%s:\n", heading)
	}
	return tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
}
