package webapp

import (
	"fmt"
	"html"
	"io"
	"log/slog"
	"net/http"
	"strings"

	"heddle/internal/rpc"
)

// LogLevelPath is where `yarn daemonlog` reads and sets a daemon's log level.
const LogLevelPath = "/logLevel"

// adjustable is a handler whose level LogLevel can change.
type adjustable struct {
	slog.Handler
	level *slog.LevelVar
}

func (h adjustable) WithAttrs(attrs []slog.Attr) slog.Handler {
	return adjustable{h.Handler.WithAttrs(attrs), h.level}
}

// NewLog returns a daemon's log, whose level LogLevel can change.
func NewLog(to io.Writer, level slog.Level) *slog.Logger {
	variable := new(slog.LevelVar)
	variable.Set(level)
	return slog.New(adjustable{slog.NewTextHandler(to, &slog.HandlerOptions{Level: variable}), variable})
}

// logLevels are log4j's, each with the nearest of ours.
var logLevels = map[string]slog.Level{
	"ALL": slog.LevelDebug, "TRACE": slog.LevelDebug, "DEBUG": slog.LevelDebug, "INFO": slog.LevelInfo, "WARN": slog.LevelWarn,
	"ERROR": slog.LevelError, "FATAL": slog.LevelError,
}

// LogLevel serves LogLevelPath. A daemon has one level, whichever class the request names. Hadoop: LogLevel.Servlet.
func LogLevel(log *slog.Logger, isAdmin func(*http.Request) bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		handler, isAdjustable := log.Handler().(adjustable)
		wanted := r.URL.Query().Get("level")
		level, known := logLevels[strings.ToUpper(wanted)]
		var err error
		switch {
		case !isAdmin(r):
			err = Errorf(http.StatusForbidden, "only those in yarn.admin.acl may read or set the log level")
		case !isAdjustable:
			err = Errorf(http.StatusNotFound, "the log level is fixed here; `heddle resourcemanager` and `heddle nodemanager` can change theirs")
		case wanted == "":
		case FromBrowser(r): // Hadoop's command sets it by a GET, which any page could make a browser send
			err = Errorf(http.StatusForbidden, "a browser may not set the log level; use `yarn daemonlog -setlevel`, or curl")
		case !known:
			err = fmt.Errorf("level is %.40q; it should be DEBUG, INFO, WARN or ERROR", wanted)
		default:
			caller := rpc.CallerOf(r.Context())
			log.Error("audit", "action", "setLogLevel", "user", caller.User, "from", r.RemoteAddr, "to", level) // no level hides this
			handler.level.Set(level)
		}
		if err != nil {
			Refuse(w, r, err)
			return
		}
		setType(w, "text/html")
		const line = "<!-- OUTPUT -->%s: <b>%s</b><br />\n" // Hadoop's command prints the lines with this mark
		if class := r.URL.Query().Get("log"); class != "" {
			fmt.Fprintf(w, line, "Submitted Class Name", html.EscapeString(class))
		}
		fmt.Fprintf(w, line, "Log Class", "the whole daemon")
		fmt.Fprintf(w, line, "Effective Level", handler.level.Level())
	}
}
