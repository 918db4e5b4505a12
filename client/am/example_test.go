package am_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"testing"

	"heddle/client"
	"heddle/client/am"
	"heddle/internal/local"
)

// TestMain gives the example a cluster, and lets this binary be its AM.
func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "am" {
		runAM()
		return
	}
	cluster, err := local.Start(context.Background(), local.Options{Nodes: 1, Racks: 1}, slog.New(slog.DiscardHandler))
	if err != nil {
		log.Fatal(err)
	}
	defer cluster.Close()
	os.Setenv("YARN_CONF_DIR", cluster.ConfDir())
	m.Run()
}

// This program submits itself, and calls runAM when it is started as "./self am".
func Example() {
	ctx := context.Background()
	c := must(client.New(client.Config{}))
	defer c.Close()
	id := must(c.Submit(ctx, client.Application{
		Command: []string{"./self", "am"},
		Files:   []client.File{{Path: must(os.Executable()), Name: "self"}},
	}))
	status := must(c.Wait(ctx, id))
	fmt.Println(status.State, "-", status.Diagnostics)

	err := c.Logs(ctx, id, func(l client.Log) io.Writer {
		if l.Name == "stdout" {
			return os.Stdout
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// failed - the node-local task ended with 3
	// working
}

// runAM runs one task on a host of its choice, and runs it again if the cluster takes its container away.
func runAM() {
	ctx := context.Background()
	m := must(am.Register(ctx, am.Options{}))
	request := am.Request{Hosts: []string{must(m.Nodes(ctx))[0].Host}}

	outcome := am.ErrLost
	for errors.Is(outcome, am.ErrLost) {
		c := must(m.Acquire(ctx, request))
		outcome = c.Start(ctx, am.Process{Command: []string{"sh", "-c", "echo working; exit 3"}})
		if outcome == nil {
			outcome = c.Wait(ctx)
		}
		if exit, ok := errors.AsType[*am.ExitError](outcome); ok && exit.Status > 0 {
			outcome = fmt.Errorf("the %s task ended with %d", c.Locality, exit.Status)
		}
	}
	if err := m.Finish(ctx, outcome); err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
