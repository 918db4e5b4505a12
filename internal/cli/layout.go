package cli

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"heddle/internal/yarn"
)

// notAvailable is Hadoop's word for a value that is not known. It also stands for those that our reports do not carry,
// so that every line is where scripts expect it.
const notAvailable = "N/A"

// A plainText is output laid out as Hadoop's, with every value made printable.
type plainText struct{ strings.Builder }

// A paragraph is a value that may have several lines.
type paragraph string

// linef prints each value as text, so the format has only %s verbs.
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

func epochMillis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// date is Hadoop's Times.format.
func date(t time.Time) string {
	if t.IsZero() {
		return notAvailable
	}
	return t.Format(time.RubyDate)
}

// shortPercent is Java's pattern ###.##%.
func shortPercent(fraction float32) string {
	return strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%.2f", float64(fraction)*100), "0"), ".") + "%"
}

// hundredths is Java's pattern #.00, which has no zero before the point.
func hundredths(n float32) string { return strings.TrimPrefix(fmt.Sprintf("%.2f", n), "0") }

// decimal always has a point, as a Java float does.
func decimal(n float32) string {
	text := strconv.FormatFloat(float64(n), 'f', -1, 32)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}

// finite is for JSON, which has no word for the NaN that Hadoop reports of an empty cluster.
func finite(n float32) float32 {
	if math.IsNaN(float64(n)) || math.IsInf(float64(n), 0) {
		return 0
	}
	return n
}

// amounts gives a Resource for JSON, by the names of its dimensions.
func amounts(types yarn.ResourceTypes, r yarn.Resource) map[string]int64 {
	byName := map[string]int64{}
	for i := range types.Len() {
		byName[types.Name(i)] = r[i]
	}
	return byName
}

// blankIfNA is "" for Hadoop's "N/A".
func blankIfNA(text string) string {
	if text == notAvailable {
		return ""
	}
	return text
}

// An enum is one of package yarn's enumerations, which count from 1.
type enum interface {
	~int32
	fmt.Stringer
}

func upTo[E enum](last E) (all []E) {
	for e := E(1); e <= last; e++ {
		all = append(all, e)
	}
	return all
}

func names[E enum](list []E) []string { return each(list, E.String) }

// parseEnums reads names in any case, and gives their values in order, or else the first word that is not a name.
func parseEnums[E enum](words []string, all []E) (values []E, bad string) {
	for _, word := range words {
		if i := slices.Index(names(all), strings.ToUpper(word)); i >= 0 {
			values = append(values, all[i])
		} else {
			bad = cmp.Or(bad, word)
		}
	}
	slices.Sort(values)
	return slices.Compact(values), bad
}
