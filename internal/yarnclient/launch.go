package yarnclient

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"heddle/internal/yarn"
)

const (
	// CommandVariable holds the command with its environment. They are not passed as arguments, because the shells live as
	// long as the process, and every user of the node can read their arguments.
	CommandVariable = "HEDDLE_COMMAND"
	// maxCommand is a little under Linux's bound on one variable.
	maxCommand = 120 << 10
)

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	readOnly     = []string{"BASHOPTS", "BASH_VERSINFO", "EUID", "PPID", "SHELLOPTS", "UID"}
	// shellSpecial matches a character that could mean something to the shell script with which Hadoop's nodes link files.
	shellSpecial = regexp.MustCompile(`[^A-Za-z0-9 +,./=@_-]`)
)

// Launch returns the ContainerLaunchContext of a process whose arguments, variables and file names all arrive unchanged.
// Its stdout and stderr are pipes, which are copied to the container's logs of those names. The container ends when the
// process does.
func Launch(words []string, env map[string]string, files map[string]yarn.LocalResource) (yarn.ContainerLaunchContext, error) {
	return launchWith(bash(untilExitScript), words, env, files)
}

// LaunchUntilEOF is Launch for a container that lasts until the process and its children have all closed both pipes.
func LaunchUntilEOF(words []string, env map[string]string, files map[string]yarn.LocalResource) (yarn.ContainerLaunchContext, error) {
	return launchWith(bash(untilEOFScript), words, env, files)
}

// A dialect is how a command is written for one kind of shell.
type dialect struct {
	script string
	quote  func(word string) string
	exec   string
}

func bash(script string) dialect { return dialect{script: script, quote: quoteWord, exec: "exec --"} }

// launchWith builds a command that exports the variables and renames the files itself. A NodeManager would expand the
// variables in a launch context's environment, and Hadoop's would also expand the names of its local resources.
func launchWith(
	shell dialect, words []string, env map[string]string, files map[string]yarn.LocalResource,
) (yarn.ContainerLaunchContext, error) {
	launch := yarn.ContainerLaunchContext{Command: []string{inDoubleQuotes.Replace(shell.script)}}
	launch.Resources = map[string]yarn.LocalResource{}
	if len(words) == 0 {
		return launch, Invalidf("the command has no words")
	}
	command := []string{"unset", CommandVariable, "&&"}
	for i, name := range slices.Sorted(maps.Keys(files)) {
		link := name
		if shellSpecial.MatchString(name) {
			link = fmt.Sprint(".heddle-file-", i)
			command = append(command, "mv", "--", link, shell.quote(name), "&&")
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
		command = append(command, "export", shell.quote(name+"="+env[name]), "&&")
	}
	command = append(command, shell.exec)
	for _, word := range words {
		command = append(command, shell.quote(word))
	}
	line := strings.Join(command, " ")
	switch {
	case slices.ContainsFunc(slices.AppendSeq(slices.Clone(words), maps.Values(env)), hasNUL):
		return launch, Invalidf("the command or its environment holds a NUL byte, which no process can be given")
	case len(line) > maxCommand:
		return launch, Invalidf("the command and its environment take %d bytes when quoted, and at most %d fit; put the data in a file",
			len(line), maxCommand)
	}
	launch.Env = map[string]string{CommandVariable: line}
	return launch, addRuntimeVariables(launch.Env, env)
}

func hasNUL(text string) bool { return strings.ContainsRune(text, 0) }

// addRuntimeVariables puts the variables that choose a container's runtime where its node reads them.
func addRuntimeVariables(launchEnv, env map[string]string) error {
	for name, value := range env {
		if !strings.HasPrefix(name, RuntimePrefix) {
			continue
		}
		if shellSpecial.MatchString(strings.ReplaceAll(value, ":", "")) {
			return Invalidf("a node would expand %s=%.80q; use only letters, digits, spaces and +,./:=@_-", name, value)
		}
		launchEnv[name] = value
	}
	return nil
}

// quoteWord escapes a word, so that it survives a node's expansion of markers such as {{ and <LOG_DIR>, and the two times
// that bash parses it. The first, inside double quotes, turns \$ into $ and leaves \xNN alone. The second reads $'...',
// which turns \xNN into a byte.
func quoteWord(word string) string {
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
