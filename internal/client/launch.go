package client

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"heddle/internal/yarn"
)

// Command is the launch command that runs a program with exactly the given words. Its output goes to the container's
// log of the given name, and its errors to the log "stderr".
func Command(words []string, outputLog string) []string {
	command := []string{"exec", "--"}
	for _, word := range words {
		command = append(command, literal(word))
	}
	return append(command, "1><LOG_DIR>/"+outputLog, "2><LOG_DIR>/stderr")
}

// literal carries a word past a node's markers, such as {{ and <LOG_DIR>, and past both of bash's readings. The first,
// inside double quotes, turns \$ into $ and leaves \xNN alone. The second reads $'...', which turns \xNN into a byte.
func literal(word string) string {
	var out strings.Builder
	for _, b := range []byte(word) {
		if 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || strings.IndexByte(" %+,-./:=@_", b) >= 0 {
			out.WriteByte(b)
		} else {
			fmt.Fprintf(&out, `\x%02x`, b)
		}
	}
	return `\$'` + out.String() + `'`
}

// LocalFile names a file for nodes to copy. They must see it at the same path.
func LocalFile(path string) (yarn.LocalResource, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return yarn.LocalResource{}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return yarn.LocalResource{}, err
	}
	return yarn.LocalResource{
		URL: yarn.URL{Scheme: "file", Port: -1, Path: path}, Size: info.Size(), TimestampMS: info.ModTime().UnixMilli(),
		Type: yarn.ResourceFile, Visibility: yarn.VisibilityPrivate,
	}, nil
}
