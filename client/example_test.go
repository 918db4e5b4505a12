package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"heddle/client"
)

// The AM may be any program. This one is a shell script that is shipped with the application.
func Example() {
	ctx := context.Background()
	c, err := client.New(client.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	id, err := c.Submit(ctx, client.Application{
		Command:     []string{"sh", "greet.sh"},
		Files:       []client.File{{Path: "testdata/greet.sh"}},
		Env:         map[string]string{"WHO": "$world"},
		MaxAttempts: 1,
	})
	if err != nil {
		log.Fatal(err)
	}
	status, err := c.Wait(ctx, id)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(status.State) // an AM must call am's Finish to succeed

	err = c.Logs(ctx, id, func(l client.Log) io.Writer {
		if l.Name == "stdout" {
			return os.Stdout
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// failed
	// hello, $world
}

func ExampleClient_Watch() {
	ctx := context.Background()
	c, err := client.New(client.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	id, err := c.Submit(ctx, client.Application{Command: []string{"sleep", "600"}})
	if err != nil {
		log.Fatal(err)
	}

	for status, err := range c.Watch(ctx, id) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(status.State)
		if !status.State.Ended() {
			if err := c.Kill(ctx, id, "we have seen enough"); err != nil {
				log.Fatal(err)
			}
		}
	}
	// Output:
	// waiting
	// killed
}

func ExampleClient_Submit_errors() {
	ctx := context.Background()
	c, err := client.New(client.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	_, err = c.Submit(ctx, client.Application{Command: []string{"true"}, Queue: "nowhere"})
	fmt.Println(errors.Is(err, client.ErrRefused))
	_, err = c.Submit(ctx, client.Application{Command: []string{"true"}, Needs: []client.Resources{{MemoryMB: 1 << 30}}})
	fmt.Println(errors.Is(err, client.ErrInvalid))
	// Output:
	// true
	// true
}
