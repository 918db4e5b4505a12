package wire

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

const (
	// useKey is our own attribute of a container's status. Its value is the figures of a yarn.ContainerUse, with commas between.
	useKey = "heddle.use"
	// endedTag begins the last allocation tag of a completed container in a registration, whose message has no attributes.
	// The time of the end follows, in milliseconds since 1970, and then the use. The tags of a completed container affect nothing.
	endedTag = "heddle.ended="
)

func formatUse(u *yarn.ContainerUse) string {
	if u == nil {
		return ""
	}
	return fmt.Sprintf("%d,%d,%d,%d,%d", u.Millis, u.MemoryMBMillis, u.CPUMillis, u.GPUMillis, u.GPUBusyMillis)
}

// parseUse gives nil, which is unknown, for a malformed text.
func parseUse(text string) *yarn.ContainerUse {
	use := new(yarn.ContainerUse)
	for _, field := range use.Fields() {
		var number string
		number, text, _ = strings.Cut(text, ",")
		n, err := strconv.ParseUint(number, 10, 63)
		if err != nil {
			return nil
		}
		*field = int64(n)
	}
	return use
}

// containerUse gives what the last such attribute says, or else the earlier value.
func containerUse(use *yarn.ContainerUse, attributes ...*pb.StringStringMapProto) *yarn.ContainerUse {
	for _, a := range attributes {
		if a.GetKey() == useKey {
			use = parseUse(a.GetValue())
		}
	}
	return use
}

func withEndedTag(c *yarn.NodeContainer) []string {
	if c.State != yarn.ContainerComplete || c.Finished.IsZero() {
		return c.Tags
	}
	// A ResourceManager that does not know the tag counts it toward the limit, and would refuse the whole registration.
	room := min(len(c.Tags), maxAllocationTags-1)
	return append(slices.Clip(c.Tags[:room]), fmt.Sprintf("%s%d,%s", endedTag, c.Finished.UnixMilli(), formatUse(c.Use)))
}

func takeEndedTag(c *yarn.NodeContainer) {
	if c.State != yarn.ContainerComplete || len(c.Tags) == 0 {
		return
	}
	value, found := strings.CutPrefix(c.Tags[len(c.Tags)-1], endedTag)
	end, use, _ := strings.Cut(value, ",")
	millis, err := strconv.ParseInt(end, 10, 64)
	if found && err == nil {
		c.Tags = c.Tags[:len(c.Tags)-1]
		c.Finished = time.UnixMilli(millis)
		c.Use = parseUse(use)
	}
}
