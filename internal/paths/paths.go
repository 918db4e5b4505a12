// Package paths compares slash-separated paths by their text.
package paths

import "strings"

// Within reports whether path is dir, or lies beneath it. Both must be clean and absolute. It follows no link.
func Within(path, dir string) bool {
	return path == dir || dir == "/" || strings.HasPrefix(path, dir+"/")
}
