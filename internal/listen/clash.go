package listen

import (
	"fmt"
	"net"
	"strconv"
	"strings"

	"heddle/internal/conf"
)

// A Planned port is one that a daemon is going to open.
type Planned struct {
	Setting      string // that gives its number
	Host, Number string
}

// Clashes reports whether the two cannot both be open on one machine. It resolves no names.
func (p Planned) Clashes(other Planned) bool {
	number, _ := strconv.Atoi(p.Number)
	otherNumber, _ := strconv.Atoi(other.Number)
	if number == 0 || number != otherNumber {
		return false
	}
	return strings.EqualFold(p.Host, other.Host) || net.ParseIP(p.Host).IsUnspecified() || net.ParseIP(other.Host).IsUnspecified()
}

// RefuseClashes notes an error for each port that an earlier one in the list has taken.
func RefuseClashes(r *conf.Reader, ports []Planned) {
	for i, second := range ports {
		for _, first := range ports[:i] {
			if !first.Clashes(second) {
				continue
			}
			// The message should lead to a line in a file, and one of the two may be a default.
			blamed, other := second, first
			if !r.Has(second.Setting) {
				blamed, other = first, second
			}
			r.Fail(blamed.Setting, fmt.Sprintf("port %s is also that of %s", blamed.Number, other.Setting), "give each a port of its own")
			break
		}
	}
}
