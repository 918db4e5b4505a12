package yarn

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// The names of the application tags that the scheduler reads. Each is given as NAME=VALUE.
const (
	GangTag      = "heddle.gang"
	GangRackTag  = "heddle.gang-rack"
	TimeLimitTag = "heddle.time-limit"
)

// The largest values of the tags.
const (
	MaxGang      = 100_000
	MaxTimeLimit = 10 * 365 * 24 * time.Hour
)

// TimeLimitSlack is what `heddle run` adds to --timeout for the cluster, which counts from the grant. So its AM ends a try first, and
// says why.
const TimeLimitSlack = 3 * time.Second

// A RackRule says whether the members of a gang should share a rack.
type RackRule string

// The rules. RackPreferred and RackRequired are the values of GangRackTag.
const (
	RackAny       RackRule = ""
	RackPreferred RackRule = "preferred"
	RackRequired  RackRule = "required"
)

// SchedulingTags is what an application's tags tell the scheduler.
type SchedulingTags struct {
	Gang      int32         // its first so many containers after the AM are one gang; 0 for none
	Rack      RackRule      // for each of its gangs
	TimeLimit time.Duration // of each container but the AM's, from its grant; 0 for none
}

// ParseTags reads the tags that begin with GangTag or TimeLimitTag, whatever their case and the blanks around their parts.
// Its error is a refusal that names the tag.
func ParseTags(tags []string) (SchedulingTags, error) {
	var parsed SchedulingTags
	seen := map[string]string{}
	for _, tag := range tags {
		name, value, _ := strings.Cut(strings.ToLower(tag), "=")
		name = strings.TrimSpace(name)
		if !strings.HasPrefix(name, GangTag) && !strings.HasPrefix(name, TimeLimitTag) {
			continue
		}
		before := parsed
		if err := parsed.set(name, strings.TrimSpace(value)); err != nil {
			return SchedulingTags{}, ErrRefused.Errorf("the application tag %.100q is malformed: %v", tag, err)
		}
		if earlier, repeated := seen[name]; repeated && parsed != before {
			return SchedulingTags{}, ErrRefused.Errorf("the application tags %.100q and %.100q disagree: give one", earlier, tag)
		}
		seen[name] = tag
	}
	return parsed, nil
}

func (t *SchedulingTags) set(name, value string) error {
	number, err := strconv.ParseInt(value, 10, 64)
	positive := err == nil && number > 0
	switch name {
	case GangTag:
		if !positive || number > MaxGang {
			return fmt.Errorf("write %s=N, with a number of containers from 1 to %d", GangTag, MaxGang)
		}
		t.Gang = int32(number)
	case GangRackTag:
		t.Rack = RackRule(value)
		if t.Rack != RackPreferred && t.Rack != RackRequired {
			return fmt.Errorf("write %[1]s=%[2]s or %[1]s=%[3]s", GangRackTag, RackPreferred, RackRequired)
		}
	case TimeLimitTag:
		const most = int64(MaxTimeLimit / time.Second)
		if !positive || number > most {
			return fmt.Errorf("write %s=N, with a number of seconds from 1 to %d", TimeLimitTag, most)
		}
		t.TimeLimit = time.Duration(number) * time.Second
	default:
		return fmt.Errorf("the scheduler's tags are %s=N, %s=RULE and %s=SECONDS", GangTag, GangRackTag, TimeLimitTag)
	}
	return nil
}

// Tags gives the tags that ParseTags reads as t. It rounds the time limit up to a second.
func (t SchedulingTags) Tags() (tags []string) {
	if t.Gang != 0 {
		tags = append(tags, fmt.Sprintf("%s=%d", GangTag, t.Gang))
	}
	if t.Rack != RackAny {
		tags = append(tags, fmt.Sprintf("%s=%s", GangRackTag, t.Rack))
	}
	if t.TimeLimit != 0 {
		seconds := int64(t.TimeLimit / time.Second)
		if t.TimeLimit%time.Second != 0 {
			seconds++
		}
		tags = append(tags, fmt.Sprintf("%s=%d", TimeLimitTag, seconds))
	}
	return tags
}

// FirstGangRequestID begins a range of a billion allocation request ids, far above those that AMs count up to. The
// containers of an ask with one of them are a gang, with or without GangTag. To Hadoop it is an id like any other.
const FirstGangRequestID int64 = 7_000_000_000_000_000_000

// IsGangRequest reports whether an allocation request id asks for a gang.
func IsGangRequest(id int64) bool {
	return id >= FirstGangRequestID && id < FirstGangRequestID+1_000_000_000
}
