package client_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"heddle/client"
	"heddle/internal/local"
)

// TestMain gives the tests and the examples a cluster.
func TestMain(m *testing.M) {
	cluster, err := local.Start(context.Background(), local.Options{Nodes: 1, Racks: 1}, slog.New(slog.DiscardHandler))
	if err != nil {
		log.Fatal(err)
	}
	defer cluster.Close()
	os.Setenv("YARN_CONF_DIR", cluster.ConfDir())
	m.Run()
}

func connect(t *testing.T, settings map[string]string) *client.Client {
	c, err := client.New(client.Config{Settings: settings})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func TestErrorsHaveTheirKinds(t *testing.T) {
	staging := t.TempDir()
	c := connect(t, map[string]string{"heddle.client.staging-dir": staging})
	submit := func(app client.Application) error {
		app.Command = append(app.Command, "true")
		_, err := c.Submit(t.Context(), app)
		return err
	}
	ship := func(files ...client.File) error { return submit(client.Application{Files: files}) }
	wait := func(id string) error { _, err := c.Wait(t.Context(), id); return err }
	const script, unknown = "testdata/greet.sh", "application_1_0001"
	_, noCommand := c.Submit(t.Context(), client.Application{})
	_, noDir := client.New(client.Config{Dir: "no-such-dir"})
	for name, test := range map[string]struct{ got, want error }{
		"no command":    {noCommand, client.ErrInvalid},
		"no conf":       {noDir, client.ErrInvalid},
		"NUL":           {submit(client.Application{Command: []string{"a\x00"}}), client.ErrInvalid},
		"long command":  {submit(client.Application{Command: []string{strings.Repeat("$", 40_000)}}), client.ErrInvalid},
		"variable":      {submit(client.Application{Env: map[string]string{"A B": ""}}), client.ErrInvalid},
		"bash's own":    {submit(client.Application{Env: map[string]string{"UID": "7"}}), client.ErrInvalid},
		"negative":      {submit(client.Application{Resources: client.Resources{VCores: -1}}), client.ErrInvalid},
		"resource type": {submit(client.Application{Resources: client.Resources{Custom: map[string]int{"x": 1}}}), client.ErrInvalid},
		"queue":         {submit(client.Application{Queue: "nowhere", Files: []client.File{{Path: script}}}), client.ErrRefused},
		"missing file":  {ship(client.File{Path: "no-such-file"}), fs.ErrNotExist},
		"directory":     {ship(client.File{Path: "testdata"}), client.ErrInvalid},
		"no archive":    {ship(client.File{Path: script, Archive: true}), client.ErrInvalid},
		"same name":     {ship(client.File{Path: script}, client.File{Path: script}), client.ErrInvalid},
		"bad name":      {ship(client.File{Path: script, Name: "../x"}), client.ErrInvalid},
		"bad id":        {wait("42"), client.ErrInvalid},
		"wait":          {wait(unknown), client.ErrNotFound},
		"kill":          {c.Kill(t.Context(), unknown, ""), client.ErrNotFound},
		"logs":          {c.Logs(t.Context(), unknown, func(client.Log) io.Writer { return nil }), client.ErrNotFound},
	} {
		if !errors.Is(test.got, test.want) {
			t.Errorf("%s: got %v, want one that is %q", name, test.got, test.want)
		}
	}
	if left, _ := os.ReadDir(staging); len(left) > 0 {
		t.Errorf("refused submissions left %v", left)
	}
}

func TestStagedFilesAreCopiesAndGoAtTheEnd(t *testing.T) {
	const name = "it's \"$a\" {{b}}\n\xff"
	staging, dir := t.TempDir(), t.TempDir()
	source, copied := filepath.Join(dir, "source"), filepath.Join(dir, "copied")
	if err := os.WriteFile(source, []byte("content"), 0o600); err != nil {
		t.Fatal(err)
	}
	c := connect(t, map[string]string{"heddle.client.staging-dir": staging})
	id, err := c.Submit(t.Context(), client.Application{
		Command: []string{"cp", name, copied}, Files: []client.File{{Path: source, Name: name}}, MaxAttempts: 1,
	})
	if err != nil {
		t.Fatal(err)
	}
	if staged, _ := filepath.Glob(staging + "/*/file-*"); len(staged) != 1 {
		t.Errorf("staged %v, want one file", staged)
	}
	status, err := c.Wait(t.Context(), id)
	if got, _ := os.ReadFile(copied); err != nil || string(got) != "content" {
		t.Errorf("the ApplicationMaster saw %q, and ended with %v, %v", got, status, err)
	}
	if left, _ := os.ReadDir(staging); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}
