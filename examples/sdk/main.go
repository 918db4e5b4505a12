// Hello submits itself as an ApplicationMaster, which runs a command in three containers.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"heddle/client"
	"heddle/client/am"
)

func main() {
	if ctx := context.Background(); len(os.Args) > 1 {
		runAM(ctx)
	} else {
		submit(ctx)
	}
}

func submit(ctx context.Context) {
	c := must(client.New(client.Config{}))
	defer c.Close()
	id := must(c.Submit(ctx, client.Application{
		Command: []string{"./hello", "am"},
		Files:   []client.File{{Path: must(os.Executable()), Name: "hello"}},
	}))
	status := must(c.Wait(ctx, id))
	fmt.Println(id, status.State, status.Diagnostics)
}

func runAM(ctx context.Context) {
	m := must(am.Register(ctx, am.Options{}))
	results := make(chan error)
	for range 3 {
		go func() {
			c := must(m.Acquire(ctx, am.Request{Resources: client.Resources{MemoryMB: 256}}))
			err := c.Start(ctx, am.Process{Command: []string{"echo", "hello from", c.Host}})
			results <- errors.Join(err, c.Wait(ctx))
		}()
	}
	if err := m.Finish(ctx, errors.Join(<-results, <-results, <-results)); err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
