package fifo_test

import (
	"testing"

	"heddle/internal/conf"
	"heddle/internal/sched"
	"heddle/internal/sched/fifo"
	"heddle/internal/sched/schedtest"
)

func load(_ *conf.Config, settings sched.Settings) (fifo.Config, []*conf.Error, error) {
	return fifo.Config{MinSize: settings.MinSize}, nil, nil
}

func TestStories(t *testing.T) { schedtest.Run(t, "testdata", load) }
