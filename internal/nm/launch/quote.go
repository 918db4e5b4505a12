package launch

import (
	"regexp"
	"strings"
	"sync"
)

// quoting is a shell's state at some point of its input: outside quotes, or inside the kind of quote whose character is
// the value.
type quoting byte

const (
	unquoted     quoting = 0
	singleQuoted quoting = '\''
	doubleQuoted quoting = '"'
)

var (
	plainText      = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w@%+=:,./-]+$`) })
	inSingleQuotes = strings.NewReplacer(`'`, `'\''`)
	inDoubleQuotes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "`", "\\`")
)

// quote escapes text so that a shell in state q reads it literally.
func quote(text string, q quoting) string {
	switch q {
	case singleQuoted:
		return inSingleQuotes.Replace(text)
	case doubleQuoted:
		return inDoubleQuotes.Replace(text)
	default:
		return "'" + inSingleQuotes.Replace(text) + "'"
	}
}

// A shellPass tracks the quoting state during one parse of some text by the shell.
type shellPass struct {
	at      quoting
	escaped bool
}

// read consumes one byte, and returns what the shell's quote removal leaves of it for the next parse.
func (p *shellPass) read(c byte) string {
	switch {
	case p.escaped:
		p.escaped = false
		if p.at == doubleQuoted && !strings.ContainsRune("\\\"$`", rune(c)) {
			return string([]byte{'\\', c})
		}
	case c == '\\' && p.at != singleQuoted:
		p.escaped = true
		return ""
	case p.at == unquoted && (c == '\'' || c == '"'):
		p.at = quoting(c)
		return ""
	case p.at == quoting(c):
		p.at = unquoted
		return ""
	}
	return string([]byte{c})
}

// insertText replaces a marker in shell code with literal text. The code will stand between double quotes, and be
// parsed once or twice. Applications write <LOG_DIR> both inside and outside quotes, so a path with a space must be
// quoted to suit each occurrence.
func insertText(code, marker, text string, twice bool) string {
	if plainText().MatchString(text) {
		return strings.ReplaceAll(code, marker, text)
	}
	var out strings.Builder
	first := shellPass{at: doubleQuoted}
	second := shellPass{at: unquoted}
	for {
		before, after, found := strings.Cut(code, marker)
		out.WriteString(before)
		if !found {
			return out.String()
		}
		for _, c := range []byte(before) {
			for _, left := range []byte(first.read(c)) {
				second.read(left)
			}
		}
		if twice {
			out.WriteString(quote(quote(text, second.at), first.at))
		} else {
			out.WriteString(quote(text, first.at))
		}
		code = after
	}
}
