package cli

import (
	"context"
	"errors"
	"log/slog"

	"heddle/internal/conf"
	"heddle/internal/rm"
	"heddle/internal/service"
)

var resourceManagerCommand = command{
	name:     "resourcemanager",
	synopsis: "[--conf DIR] [-D key=value]... [" + rm.GiveUpFlag + "] [" + rm.QueuesFromFlag + " SOURCE]",
	summary:  "Run the ResourceManager, which schedules a cluster",
	about: `Runs the ResourceManager in the foreground, with its log on stderr, until SIGTERM or SIGINT.
Containers go on running while it is down. It does not start if that would lose applications that Hadoop's
ResourceManager has left running: see heddle state import.`,
	examples: []string{
		"heddle resourcemanager --conf /etc/hadoop/conf",
		"heddle resourcemanager -D yarn.resourcemanager.hostname=127.0.0.1",
	},
	options: append([]option{
		{name: rm.GiveUpFlag, usage: "start without the live applications in Hadoop's store, and kill their containers"},
		{
			name:   rm.QueuesFromFlag,
			values: "SOURCE",
			usage:  "with mutable queues, for one start: take them from the queue file, from hadoop, or keep those in the store",
			check:  checkQueueSource,
		},
	}, daemonOptions...),
	run: runResourceManager,
}

func runResourceManager(ctx context.Context, c *commandLine) error {
	build := func(config *conf.Config, log *slog.Logger) (service.Service, []*conf.Error, error) {
		settings, warnings, err := rm.ParseSettings(config)
		manager := rm.New(settings, log)
		manager.GuardHadoopState(c.has(rm.GiveUpFlag))
		return manager, warnings, errors.Join(err, manager.GuardHadoopQueues(rm.QueueSource(c.value(rm.QueuesFromFlag))))
	}
	return daemon{name: "ResourceManager", role: conf.ResourceManager, build: build}.start(ctx, c)
}

func checkQueueSource(value string) error {
	switch rm.QueueSource(value) {
	case rm.FromFile, rm.FromHadoop, rm.FromStore:
		return nil
	}
	return errors.New("give file, hadoop or store")
}
