package cli

import (
	"context"
	"flag"
	"fmt"
	"runtime"
	"runtime/debug"
)

// hadoopRelease is the one whose commands ours match.
const hadoopRelease = "3.5.0"

var versionCommand = command{
	name:     "version",
	synopsis: "[--json]",
	summary:  "Print the version",
	about: `Prints the version of this binary, and the Go release and platform that it was built for.
Through a link named yarn, a first line gives the release of Hadoop that it stands in for, where scripts look for it.`,
	setup: func(flags *flag.FlagSet) action {
		asJSON := flags.Bool("json", false, "print JSON")
		return func(context.Context, []string) error {
			version := "(devel)"
			if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
				version = build.Main.Version
			}
			if *asJSON {
				return printJSON(map[string]string{"version": version, "hadoop": hadoopRelease})
			}
			if program() == "yarn" {
				fmt.Println("Hadoop", hadoopRelease)
			}
			_, err := fmt.Printf("heddle %s %s %s/%s\n", version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		}
	},
}
