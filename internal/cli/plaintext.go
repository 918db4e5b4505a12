package cli

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// plainText builds output in the layout of Hadoop's commands. It escapes every value, as printable does.
type plainText struct{ strings.Builder }

// A paragraph is a value that may have several lines.
type paragraph string

// linef adds a line. Each value is converted to a string first, so the format must use only %s verbs.
func (p *plainText) linef(format string, values ...any) {
	fmt.Fprintf(p, format+"\n", each(values, func(value any) any {
		if text, ok := value.(paragraph); ok {
			return printable(string(text))
		}
		return oneLine(fmt.Sprint(value))
	})...)
}

func (p *plainText) field(label string, value any) { p.linef("\t%s : %s", label, value) }

// box draws a table with borders and centred cells. Hadoop: FormattingCLIUtils.
func (p *plainText) box(title string, rows [][]string) {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(oneLine(cell))+2)
		}
	}
	border := "+" + strings.Join(each(widths, func(n int) string { return strings.Repeat("-", n) }), "+") + "+\n"
	inside := len(border) - len("++\n")
	p.linef("+%s+\n|%s|", strings.Repeat("-", inside), centred(title, inside))
	for n, row := range rows {
		if n == 0 {
			p.WriteString(border)
		}
		for i, cell := range row {
			p.WriteString("|" + centred(oneLine(cell), widths[i]))
		}
		p.WriteString("|\n")
		if n == 0 || n == len(rows)-1 {
			p.WriteString(border)
		}
	}
}

func centred(text string, width int) string {
	spare := max(0, width-utf8.RuneCountInString(text))
	return strings.Repeat(" ", spare/2) + text + strings.Repeat(" ", spare-spare/2)
}
