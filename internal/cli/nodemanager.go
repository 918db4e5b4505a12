package cli

import (
	"context"
	"errors"
	"log/slog"

	"heddle/internal/conf"
	"heddle/internal/nm"
	"heddle/internal/service"
)

var nodeManagerCommand = command{
	name:     "nodemanager",
	synopsis: "[--conf DIR] [-D key=value]...",
	summary:  "Run a NodeManager, which runs containers on this machine",
	about: `Runs a NodeManager in the foreground, with its log on stderr, until SIGTERM or SIGINT.
When it stops, it ends its containers, unless yarn.nodemanager.recovery.enabled and
yarn.nodemanager.recovery.supervised leave them to its next start.
It exits with 3 when the ResourceManager orders it to shut down, as in decommissioning.`,
	examples: []string{
		"heddle nodemanager --conf /etc/hadoop/conf",
		"heddle nodemanager -D yarn.nodemanager.resource.memory-mb=16384",
		"heddle nodemanager -D yarn.resourcemanager.hostname=rm.example.com -D heddle.security.trusted-networks=10.1.0.0/16",
	},
	options: daemonOptions,
	run:     runNodeManager,
}

// statusShutDownByRM is the exit status after the ResourceManager has ordered a shutdown. It tells a service manager not
// to start the node again; the systemd unit names it.
const statusShutDownByRM = 3

func runNodeManager(ctx context.Context, c *commandLine) error {
	err := daemon{name: "NodeManager", role: conf.NodeManager, build: buildNodeManager}.start(ctx, c)
	if errors.Is(err, nm.ErrShutdownByRM) {
		return statusError{err, statusShutDownByRM}
	}
	return err
}

func buildNodeManager(c *conf.Config, log *slog.Logger) (service.Service, []*conf.Error, error) {
	settings, err := nm.ParseSettings(c)
	return nm.New(settings, log), nil, err // the node logs its own warnings
}
