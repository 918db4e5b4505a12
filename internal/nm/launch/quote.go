package launch

import (
	"regexp"
	"strings"
)

// quoting is where a shell stands in its input: outside quotes, or inside the quote that the value names.
type quoting byte

const (
	unquoted     quoting = 0
	singleQuoted quoting = '\''
	doubleQuoted quoting = '"'
)

var (
	plainText      = regexp.MustCompile(`^[\w@%+=:,./-]+$`)
	inSingleQuotes = strings.NewReplacer(`'`, `'\''`)
	inDoubleQuotes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "`", "\\`")
)

// quote writes text so that a shell which stands at q reads it as it is.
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

// A shellPass follows the quotes of one reading by the shell.
type shellPass struct {
	at      quoting
	escaped bool
}

// read takes one byte, and returns what is left of it for the next reading.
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

// insertText replaces a marker in shell code that will stand between double quotes, and be read once or twice.
// Applications write <LOG_DIR> both inside and outside quotes, so a path with a space needs to know which.
func insertText(code, marker, text string, twice bool) string {
	if plainText.MatchString(text) {
		return strings.ReplaceAll(code, marker, text)
	}
	var out strings.Builder
	first, second := shellPass{at: doubleQuoted}, shellPass{}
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
