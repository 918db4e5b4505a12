package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"unicode"
)

// printable escapes whatever in other people's text could steer a terminal. Lines and tabs stay.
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

// oneLine is printable for a name, which must not pass for another row or column either.
func oneLine(text string) string { return lineBreaks.Replace(printable(text)) }

// notef tells the user something on stderr, in the name of a command.
func notef(who, format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%s %s: %s\n", program(), who, printable(fmt.Sprintf(format, args...)))
}

// notices is a logger whose warnings are notes, for a person and not for a log.
func notices(who string) *slog.Logger { return slog.New(noticeHandler(who)) }

type noticeHandler string

func (noticeHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn
}
func (h noticeHandler) WithAttrs([]slog.Attr) slog.Handler { return h }
func (h noticeHandler) WithGroup(string) slog.Handler      { return h }

func (h noticeHandler) Handle(_ context.Context, r slog.Record) error {
	notef(string(h), "warning: %s", r.Message)
	return nil
}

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
