package cli

import (
	"errors"
	"path/filepath"

	"heddle/internal/conf"
	"heddle/internal/rm"
)

// A checkedConfig is a directory or a file with its overrides, and perhaps the queues of a running ResourceManager in place of its own.
type checkedConfig struct {
	configSource
	storedQueues map[string]string
}

func (s checkedConfig) load() (c *conf.Config, queueFile string, err error) {
	c, queueFile, err = loadTarget(s.dir, s.overrides)
	if c != nil && s.storedQueues != nil {
		c = rm.WithStoredQueues(c, s.storedQueues)
	}
	return c, queueFile, err
}

// loadTarget returns the configuration to check, and the file of Capacity's queues. A file of queues, whatever its
// name, selects the scheduler that it is written for. With an error, c holds the files that could be read, or is nil.
func loadTarget(target string, overrides []string) (c *conf.Config, queueFile string, err error) {
	if !isFile(target) {
		c, err = conf.LoadReadable(target, overrides)
		return c, rm.CapacityFile, err
	}
	root, err := conf.ReadXML(target)
	if err != nil {
		return nil, "", err
	}
	dir := filepath.Dir(target)
	name := filepath.Base(target)
	if root.Name == "allocations" {
		fair := []string{rm.ClassKey + "=FairScheduler", "yarn.scheduler.fair.allocation.file=" + name}
		c, err = conf.LoadReadable(dir, append(fair, overrides...))
		return c, "", err
	}
	if alone, err := conf.FromMap(nil).With(absolute(target)); err == nil && len(alone.Names("yarn.scheduler.capacity.root.")) > 0 {
		c, err = conf.LoadReadable(dir, append([]string{rm.ClassKey + "=CapacityScheduler"}, overrides...))
		return c, name, err
	}
	c, err = conf.LoadReadable(dir, overrides)
	if c == nil {
		return nil, "", err
	}
	c, targetErr := c.With(name)
	return c, rm.CapacityFile, errors.Join(err, targetErr)
}
