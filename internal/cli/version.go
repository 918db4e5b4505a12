package cli

import (
	"context"
	"fmt"
	"runtime"

	"heddle/internal/yarn"
)

var versionCommand = command{
	name:     "version",
	synopsis: "[--json]",
	summary:  "Print the version",
	about: `Prints the version of this binary, and the Go release and platform that it was built for.
Through a link named yarn, a first line gives the release of Hadoop that it stands in for, where scripts look for it.`,
	options: []option{jsonOption},
	run:     printVersion,
}

func printVersion(_ context.Context, c *commandLine) error {
	version := yarn.HeddleVersion()
	text := fmt.Sprintf("heddle %s %s %s/%s\n", version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	if program() == "yarn" {
		text = "Hadoop " + yarn.HadoopVersion + "\n" + text
	}
	return c.show(text, map[string]string{"version": version, "hadoop": yarn.HadoopVersion})
}
