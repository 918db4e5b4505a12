package cli

import (
	"context"

	"heddle/internal/taskrun"
	"heddle/internal/yarn"
	"heddle/internal/yarnclient"
)

var attachCommand = command{
	name:     "attach",
	synopsis: "APP [--conf DIR] [-D key=value]...",
	summary:  "Follow a run that was detached, or whose client has gone",
	about: `Prints the output of an application of heddle run from its beginning, follows it to its end,
and exits as heddle run would have. Ctrl-C leaves the application running.`,
	examples: []string{"heddle attach application_1700000000000_0042", "heddle attach $(heddle run --detach --stream -- ./long.sh)"},
	options:  []option{confOption, overrideOption},
	operands: oneOperand,
	run:      runAttach,
}

func runAttach(ctx context.Context, c *commandLine) error {
	id, err := yarn.ParseAppID(c.operand())
	if err != nil {
		return usageError{err}
	}
	source := c.configSource()
	config, err := source.load()
	if err != nil {
		return err
	}
	display := newRunDisplay(taskrun.Job{})
	display.command = "attach"
	defer display.clear()
	return withClient(config, func(cluster *yarnclient.Client) error {
		if err := probeRM(ctx, cluster); err != nil {
			return err
		}
		return taskrun.Attach(ctx, source.clientConfig(), id, display.output())
	})
}
