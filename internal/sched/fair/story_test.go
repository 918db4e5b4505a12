package fair_test

import (
	"testing"

	"heddle/internal/sched/fair"
	"heddle/internal/sched/schedtest"
)

func TestStories(t *testing.T) { schedtest.Run(t, "testdata", fair.Load) }
