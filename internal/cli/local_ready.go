package cli

import (
	"fmt"
	"os"
	"strings"

	"heddle/internal/local"
)

// localJSON is what `heddle local --json` prints once the cluster is ready.
type localJSON struct {
	URL        string            `json:"url"`
	Addresses  map[string]string `json:"addresses"`
	Dir        string            `json:"dir"`
	ConfDir    string            `json:"confDir"`
	StagingDir string            `json:"stagingDir"`
	LogFile    string            `json:"logFile"`
	Env        map[string]string `json:"env"`
	PID        int               `json:"pid"`
}

// printLocalJSON prints one line, so that a program can read it while the cluster runs. env has pairs of NAME=value.
func printLocalJSON(cluster *local.Cluster, env []string) error {
	a := cluster.Addresses
	ready := localJSON{
		URL:        cluster.WebURL(),
		Addresses:  map[string]string{"client": a.Client, "scheduler": a.Scheduler, "tracker": a.Tracker, "admin": a.Admin, "web": a.Web},
		Dir:        cluster.Dir(),
		ConfDir:    cluster.ConfDir(),
		StagingDir: cluster.StagingDir(),
		LogFile:    cluster.LogFile(),
		Env:        map[string]string{},
		PID:        os.Getpid(),
	}
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		ready.Env[name] = value
	}
	return writeJSON(os.Stdout, ready, "")
}

// printExports prints a line for a shell that sets the pairs of NAME=value.
func printExports(env []string) error {
	line := "export"
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		line += " " + name + "=" + shellWord(value)
	}
	_, err := fmt.Println(line)
	return err
}
