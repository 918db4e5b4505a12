package load

import (
	"fmt"
	"strings"
)

// The queues are a tree of two levels. The leaves' weights differ, so that merely taking turns fails the check of shares.
const leavesPerGroup = 20

func weight(queue int) int { return 2 + queue%4 }

func totalWeight(queues int) int { return weightOf(0, queues) }

func weightOf(from, to int) (sum int) {
	for queue := from; queue < to; queue++ {
		sum += weight(queue)
	}
	return sum
}

func groupName(queue int) string { return fmt.Sprintf("g%d", queue/leavesPerGroup) }
func leafName(queue int) string  { return fmt.Sprintf("q%d", queue) }

// QueuePath names a leaf by its index.
func QueuePath(queue int) string { return "root." + groupName(queue) + "." + leafName(queue) }

// assignQueues gives each of count applications one of the first so many queues, in turn.
func assignQueues(count, among int) []int {
	queues := make([]int, count)
	for i := range queues {
		queues[i] = i % among
	}
	return queues
}

// share is the containers that an AM in the queue is due, rounded up.
func (s Shape) share(queue int) int {
	return 1 + s.Nodes*s.Slots*weight(queue)/totalWeight(s.Queues)/(s.AMs/s.Queues)
}

// CapacityQueues returns the properties of capacity-scheduler.xml that declare so many leaves. A leaf shares
// itself evenly among its applications, as under Fair.
func CapacityQueues(queues int) map[string]string {
	const prefix = "yarn.scheduler.capacity."
	settings := map[string]string{}
	var groups []string
	for first := 0; first < queues; first += leavesPerGroup {
		end := min(first+leavesPerGroup, queues)
		var leaves []string
		for queue := first; queue < end; queue++ {
			leaves = append(leaves, leafName(queue))
			settings[prefix+QueuePath(queue)+".capacity"] = fmt.Sprintf("%dw", weight(queue))
			settings[prefix+QueuePath(queue)+".ordering-policy"] = "fair"
			settings[prefix+QueuePath(queue)+".user-limit-factor"] = "-1"
		}
		groups = append(groups, groupName(first))
		settings[prefix+"root."+groupName(first)+".capacity"] = fmt.Sprintf("%dw", weightOf(first, end))
		settings[prefix+"root."+groupName(first)+".queues"] = strings.Join(leaves, ",")
	}
	settings[prefix+"root.queues"] = strings.Join(groups, ",")
	settings[prefix+"maximum-applications"] = "1000000"
	settings[prefix+"maximum-am-resource-percent"] = "1"
	return settings
}

// CapacityInLabels returns the further properties that give every queue the same weight in each label's partition.
func CapacityInLabels(queues int, labels []string) map[string]string {
	settings := map[string]string{}
	for key, value := range CapacityQueues(queues) {
		if queue, found := strings.CutSuffix(key, ".capacity"); found {
			for _, label := range labels {
				settings[queue+".accessible-node-labels."+label+".capacity"] = value
			}
		}
	}
	return settings
}

// FairQueues returns the allocation file that declares the same queues. Its timeout acts only where preemption is on.
func FairQueues(queues int) string {
	var b strings.Builder
	b.WriteString("<allocations>\n<defaultFairSharePreemptionTimeout>1</defaultFairSharePreemptionTimeout>\n")
	for first := 0; first < queues; first += leavesPerGroup {
		end := min(first+leavesPerGroup, queues)
		fmt.Fprintf(&b, "<queue name=%q><weight>%d</weight>\n", groupName(first), weightOf(first, end))
		for queue := first; queue < end; queue++ {
			fmt.Fprintf(&b, "  <queue name=%q><weight>%d</weight></queue>\n", leafName(queue), weight(queue))
		}
		b.WriteString("</queue>\n")
	}
	b.WriteString("</allocations>\n")
	return b.String()
}
