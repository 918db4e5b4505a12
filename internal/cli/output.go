package cli

import (
	"errors"
	"fmt"
	"os"
)

// show prints a result: value with --json, and else text, which must already have passed through printable.
func (c *commandLine) show(text string, value any) error {
	if c.has("--json") {
		return printJSON(value)
	}
	_, err := fmt.Print(text)
	return err
}

// printLine prints one of Hadoop's messages. As in Hadoop they go to stdout, failures too. With --json they go to
// stderr, so that stdout holds only JSON.
func (c *commandLine) printLine(format string, args ...any) {
	out := os.Stdout
	if c.has("--json") {
		out = os.Stderr
	}
	fmt.Fprintln(out, oneLine(fmt.Sprintf(format, args...)))
}

// reportNotFound prints Hadoop's message for an id that the ResourceManager does not know, and suggests listCommand.
// subjects maps each kind of error to the message's first words. Any other error is returned as it is.
func (c *commandLine) reportNotFound(err error, id fmt.Stringer, subjects map[error]string, listCommand string) error {
	for kind, subject := range subjects {
		if errors.Is(err, kind) {
			c.printLine("%s with id '%v' doesn't exist in RM or Timeline Server.", subject, id)
			return c.suggestList(listCommand)
		}
	}
	return err
}

func (c *commandLine) suggestList(listCommand string) error {
	return returnedf("'%s %s' lists those that the ResourceManager knows", program(), listCommand)
}

// done prints the result of a verb that has nothing to report: nothing, or with --json the verb's name.
func (c *commandLine) done() error {
	return c.show("", map[string]string{"done": withoutDashes(c.verb)})
}
