package capacity_test

import (
	"testing"

	"heddle/internal/sched/capacity"
	"heddle/internal/sched/schedtest"
)

func TestStories(t *testing.T) { schedtest.Run(t, "testdata", capacity.Load) }
