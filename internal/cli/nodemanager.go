package cli

import (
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
yarn.nodemanager.recovery.supervised leave them to its next start.`,
	examples: []string{
		"heddle nodemanager --conf /etc/hadoop/conf",
		"heddle nodemanager -D yarn.resourcemanager.hostname=rm.example.com -D yarn.nodemanager.resource.memory-mb=16384",
	},
	setup: daemon{name: "NodeManager", role: conf.NodeManager, build: buildNodeManager}.setup,
}

func buildNodeManager(c *conf.Config, log *slog.Logger) (service.Service, []*conf.Error, error) {
	settings, err := nm.ParseSettings(c)
	return nm.New(settings, log), nil, err // the node logs its own warnings
}
