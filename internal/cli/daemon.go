package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"heddle/internal/conf"
	"heddle/internal/service"
	"heddle/internal/webapp"
)

// A daemon holds what differs between the resourcemanager and nodemanager commands.
type daemon struct {
	name  string
	role  conf.Role
	build func(c *conf.Config, log *slog.Logger) (service.Service, []*conf.Error, error)
}

var daemonOptions = []option{confOption, overrideOption}

// start is the action of a daemon's command. It returns once the daemon has stopped.
func (d daemon) start(ctx context.Context, c *commandLine) error {
	source := c.configSource()
	config, err := source.load()
	if err != nil {
		return err
	}
	if err := exportConfDir(conf.Dir(source.dir)); err != nil {
		return err
	}
	return d.run(ctx, config)
}

// exportConfDir sets HADOOP_CONF_DIR, as Hadoop's start scripts do, so that containers and scripts inherit the daemon's directory.
func exportConfDir(dir string) error {
	if dir == "" {
		return nil
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	return os.Setenv("HADOOP_CONF_DIR", dir)
}

func (d daemon) run(ctx context.Context, c *conf.Config) error {
	log, logErr := newLog(c)
	s, warnings, buildErr := d.build(c, log)
	unread, auditErr := conf.Audit(c, d.role)
	for _, warning := range append(warnings, unread...) {
		log.Warn(warning.Error())
	}
	if err := errors.Join(logErr, buildErr, auditErr); err != nil {
		return err
	}
	var group service.Group
	group.Listen(func(name string, state service.State) { log.Debug("service", "name", name, "state", state) })
	group.Add(d.name, s)
	if err := group.Run(ctx, func() { log.Info(d.name + " ready") }); err != nil {
		return err
	}
	log.Info(d.name + " stopped")
	return nil
}

// newLog logs to stderr. It returns a logger even with an error.
func newLog(c *conf.Config) (*slog.Logger, error) {
	const key = "heddle.log.level"
	r := c.Reader()
	var level slog.Level
	if text := r.String(key, "info"); level.UnmarshalText([]byte(text)) != nil {
		r.Fail(key, fmt.Sprintf("%q is not a level", text), "use debug, info, warn or error")
	}
	return webapp.NewLog(os.Stderr, level), r.Err()
}
