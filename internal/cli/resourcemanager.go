package cli

import (
	"log/slog"

	"heddle/internal/conf"
	"heddle/internal/rm"
	"heddle/internal/service"
)

var resourceManagerCommand = command{
	name:     "resourcemanager",
	synopsis: "[--conf DIR] [-D key=value]...",
	summary:  "Run the ResourceManager, which schedules a cluster",
	about: `Runs the ResourceManager in the foreground, with its log on stderr, until SIGTERM or SIGINT.
Containers go on running while it is down.`,
	examples: []string{
		"heddle resourcemanager --conf /etc/hadoop/conf",
		"heddle resourcemanager -D yarn.resourcemanager.hostname=127.0.0.1",
	},
	options: daemonOptions,
	run:     daemon{name: "ResourceManager", role: conf.ResourceManager, build: buildResourceManager}.start,
}

func buildResourceManager(c *conf.Config, log *slog.Logger) (service.Service, []*conf.Error, error) {
	settings, warnings, err := rm.ParseSettings(c)
	return rm.New(settings, log), warnings, err
}
