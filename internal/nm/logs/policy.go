package logs

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"heddle/internal/yarn"
)

const allContainers = "AllContainerLogAggregationPolicy"

// A containerStatus is what the node has said about a container.
type containerStatus struct {
	live       bool
	isAM       bool
	exitStatus int32 // 0 while it is live
}

// unknownContainer stands for one that ended in an earlier run of the node. Every policy that wants any logs wants its.
var unknownContainer = containerStatus{isAM: true, exitStatus: 1}

// failed is false for the exit codes of SIGKILL and SIGTERM. Hadoop: FailedContainerLogAggregationPolicy.
func (s containerStatus) failed() bool {
	return s.exitStatus != 0 && s.exitStatus != 137 && s.exitStatus != 143
}

// A policy reports whether a container's logs are aggregated. Hadoop: ContainerLogAggregationPolicy.
type policy func(yarn.ContainerID, containerStatus) bool

// parsePolicy knows Hadoop's classes by their simple names. With an error it still returns a policy, which the error describes.
func parsePolicy(class, params string) (policy, error) {
	all := func(yarn.ContainerID, containerStatus) bool { return true }
	switch class[strings.LastIndexByte(class, '.')+1:] {
	case allContainers, "":
		return all, nil
	case "NoneContainerLogAggregationPolicy":
		return func(yarn.ContainerID, containerStatus) bool { return false }, nil
	case "AMOnlyLogAggregationPolicy":
		return func(_ yarn.ContainerID, s containerStatus) bool { return s.isAM }, nil
	case "FailedContainerLogAggregationPolicy":
		return func(_ yarn.ContainerID, s containerStatus) bool { return s.failed() }, nil
	case "AMOrFailedContainerLogAggregationPolicy":
		return func(_ yarn.ContainerID, s containerStatus) bool { return s.isAM || s.failed() }, nil
	case "FailedOrKilledContainerLogAggregationPolicy":
		return func(_ yarn.ContainerID, s containerStatus) bool { return s.exitStatus != 0 }, nil
	case "LimitSizeContainerLogAggregationPolicy":
		return func(_ yarn.ContainerID, s containerStatus) bool { return s.exitStatus != yarn.ExitExcessLogs }, nil
	case "SampleContainerLogAggregationPolicy":
		return parseSamplePolicy(params)
	}
	return all, fmt.Errorf("the policy %.200q is not one of Hadoop's, so the logs of every container are aggregated", class)
}

// parseSamplePolicy reads parameters such as "SR:0.5,MIN:50". The policy wants AMs, containers that did not exit with 0, the
// first MIN tasks, and the share SR of the rest.
func parseSamplePolicy(params string) (p policy, err error) {
	rate := 0.2
	first := int64(20)
	for param := range strings.SplitSeq(params, ",") {
		name, text, _ := strings.Cut(strings.TrimSpace(param), ":")
		value, parseErr := strconv.ParseFloat(text, 64)
		switch {
		case name == "":
		case name == "SR" && parseErr == nil && value >= 0 && value <= 1:
			rate = value
		case name == "MIN" && parseErr == nil && value >= 0 && value <= math.MaxInt32:
			first = int64(value)
		default:
			err = fmt.Errorf("the policy's parameter %.200q is ignored; write them as SR:0.2,MIN:20", param)
		}
	}
	return func(id yarn.ContainerID, s containerStatus) bool {
		number := id.ID - yarn.NewContainerID(id.Attempt, id.Epoch(), 0).ID // the AM's is 1
		sampled := math.Floor(float64(number)*rate) > math.Floor(float64(number-1)*rate)
		return s.isAM || s.exitStatus != 0 || number <= first+1 || sampled
	}, err
}
