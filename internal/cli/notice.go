package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
)

// notef tells the user something on stderr, in the name of a command.
func notef(who, format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%s %s: %s\n", program(), who, printable(fmt.Sprintf(format, args...)))
}

// notices returns a logger that prints warnings with notef, without time or attributes, and drops lower levels.
func notices(who string) *slog.Logger { return slog.New(noticeHandler(who)) }

type noticeHandler string

func (noticeHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn
}

func (h noticeHandler) WithAttrs([]slog.Attr) slog.Handler { return h }

func (h noticeHandler) WithGroup(string) slog.Handler { return h }

func (h noticeHandler) Handle(_ context.Context, r slog.Record) error {
	notef(string(h), "warning: %s", r.Message)
	return nil
}
