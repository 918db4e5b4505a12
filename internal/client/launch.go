package client

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"heddle/internal/yarn"
)

// maxCommand is Linux's bound on one argument, which the whole command is to bash, less room for the log directory.
const maxCommand = 120 << 10

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	readOnly     = []string{"BASHOPTS", "BASH_VERSINFO", "EUID", "PPID", "SHELLOPTS", "UID"}
	// special is what could mean something to the shell with which Hadoop's nodes link files.
	special = regexp.MustCompile(`[^A-Za-z0-9 +,./=@_-]`)
)

// Launch describes a process whose words, variables and file names all arrive as text. A node would expand the
// variables of a launch context, and Hadoop's its link names too, so the command sets those itself. The
// process writes to the container's logs "stdout" and "stderr".
func Launch(words []string, env map[string]string, files map[string]yarn.LocalResource) (yarn.LaunchContext, error) {
	launch := yarn.LaunchContext{Resources: map[string]yarn.LocalResource{}}
	if len(words) == 0 {
		return launch, Invalidf("the command has no words")
	}
	for i, name := range slices.Sorted(maps.Keys(files)) {
		link := name
		if special.MatchString(name) {
			link = fmt.Sprint(".heddle-file-", i)
			launch.Command = append(launch.Command, "mv", "--", link, literal(name), "&&")
		}
		launch.Resources[link] = files[name]
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if !variableName.MatchString(name) {
			return launch, Invalidf("%q cannot name an environment variable; use letters, digits and _", name)
		}
		if slices.Contains(readOnly, name) {
			return launch, Invalidf("the variable %s cannot be set, as the nodes' bash keeps it for itself; use another name", name)
		}
		launch.Command = append(launch.Command, "export", literal(name+"="+env[name]), "&&")
	}
	launch.Command = append(launch.Command, "exec", "--")
	for _, word := range words {
		launch.Command = append(launch.Command, literal(word))
	}
	launch.Command = append(launch.Command, "1><LOG_DIR>/stdout", "2><LOG_DIR>/stderr")
	switch line := strings.Join(launch.Command, " "); {
	case strings.Contains(line, `\x00`):
		return launch, Invalidf("the command or its environment holds a NUL byte, which no process can be given")
	case len(line) > maxCommand:
		return launch, Invalidf("the command and its environment take %d bytes when quoted, and at most %d fit; put the data in a file", len(line), maxCommand)
	}
	return launch, nil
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
