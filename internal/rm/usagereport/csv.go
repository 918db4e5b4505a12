package usagereport

import (
	"encoding/csv"
	"io"
	"iter"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// WriteCSV writes a line of headings and then the rows. If the rows fail at once, it writes nothing.
func WriteCSV(w io.Writer, by []Key, rows iter.Seq2[*Row, error]) error {
	out := csv.NewWriter(w)
	var cells []string
	for _, key := range by {
		cells = append(cells, string(key))
	}
	for _, column := range Columns {
		cells = append(cells, column.Name)
	}
	if err := out.Write(cells); err != nil {
		return err
	}
	for row, err := range rows {
		if err != nil {
			return err
		}
		for i, key := range by {
			cells[i] = row.Keys[i]
			if !key.IsPeriod() {
				cells[i] = asText(cells[i])
			}
		}
		for i, column := range Columns {
			cells[len(by)+i] = ""
			if figure, known := column.Of(&row.Figures); known {
				cells[len(by)+i] = strconv.FormatInt(figure, 10)
			}
		}
		if err := out.Write(cells); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// wordValue matches the words that a spreadsheet takes for a truth value or a date.
var wordValue = sync.OnceValue(func() *regexp.Regexp {
	const month = `jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?`
	return regexp.MustCompile(`(?i)^(true|false|(` + month + `)[-/ .]*\d[-/ .,\d]*) *$`)
})

// otherSeparators end a cell or a line in some spreadsheets and locales, whatever the quotes say.
const otherSeparators = ";\t\r\n"

// asText puts an apostrophe wherever a spreadsheet could start to read a formula, a number or a date.
func asText(name string) string {
	var text strings.Builder
	for name != "" {
		cell := name
		if end := strings.IndexAny(name, otherSeparators); end >= 0 {
			cell = name[:end+1]
		}
		first, _ := utf8.DecodeRuneInString(cell)
		if !unicode.IsLetter(first) && first != '_' || wordValue().MatchString(cell) {
			text.WriteByte('\'')
		}
		text.WriteString(cell)
		name = name[len(cell):]
	}
	return text.String()
}
