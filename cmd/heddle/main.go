// Heddle is Apache Hadoop YARN in one binary: the daemons, a one-process cluster, and the commands that use them.
package main

import (
	"os"

	"heddle/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
