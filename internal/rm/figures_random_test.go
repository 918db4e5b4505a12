package rm

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

var randomTrees = flag.Uint64("trees", 6, "how many random queue trees of each policy have their figures compared")

// A randomTree is a configuration for a default partition of 48 GB and 48 vcores, and for some a label's of 16 and 16.
type randomTree struct {
	*rand.Rand
	site     map[string]string
	labels   []string
	leaves   []string
	dominant bool // vcores are counted
	lopsided bool // a guarantee has different shares of memory and of vcores, so containers of one shape cannot fill it
}

// split divides a total at random into n positive parts.
func (t *randomTree) split(total, n int) (parts []int) {
	cuts := append(t.Perm(total - 1)[:n-1], total-1)
	slices.Sort(cuts)
	last := -1
	for _, cut := range cuts {
		parts = append(parts, cut-last)
		last = cut
	}
	return parts
}

func (t *randomTree) childNames() []string { return []string{"a", "b", "c"}[:2+t.IntN(2)] }

func (t *randomTree) isLeaf(path string) bool {
	leaf := strings.Count(path, ".") == 3 || t.IntN(3) > 0
	if leaf {
		t.leaves = append(t.leaves, path)
	}
	return leaf
}

// randomCapacity takes each way of writing capacities in turn, under both calculators.
func randomCapacity(seed uint64) *randomTree {
	mode := []string{"percentage", "weight", "absolute"}[seed%3]
	t := &randomTree{Rand: rand.New(rand.NewPCG(seed, 1)), site: capacitySite(), labels: []string{""}, dominant: seed%2 == 0}
	t.lopsided = mode == "absolute" && t.dominant
	set := func(key string, value ...any) { t.site["yarn.scheduler.capacity."+key] = fmt.Sprint(value...) }
	if t.dominant {
		set("resource-calculator", "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator")
	}
	if mode == "percentage" {
		t.labels = append(t.labels, "gpu")
		set("root.accessible-node-labels.gpu.capacity", 100)
	}
	var grow func(parent string, memory, vcores int)
	grow = func(parent string, memory, vcores int) {
		names := t.childNames()
		set(parent+".queues", strings.Join(names, ","))
		percents := t.split(20, len(names))
		labelPercents := t.split(10, len(names))
		memories := t.split(memory, len(names))
		cores := t.split(vcores, len(names))
		for i, name := range names {
			path := parent + "." + name
			switch mode {
			case "percentage":
				set(path+".capacity", 5*percents[i])
				set(path+".maximum-capacity", min(100, 5*percents[i]+t.IntN(100)))
				set(path+".accessible-node-labels.gpu.capacity", 10*labelPercents[i])
				set(path+".accessible-node-labels.gpu.maximum-capacity", min(100, 10*labelPercents[i]+t.IntN(100)))
			case "weight":
				set(path+".capacity", percents[i], "w")
			default:
				set(path+".capacity", "[memory=", memories[i]<<10, ",vcores=", cores[i], "]")
			}
			if min(memories[i], cores[i]) < 3 {
				t.leaves = append(t.leaves, path)
			} else if !t.isLeaf(path) {
				grow(path, memories[i], cores[i])
				continue
			}
			set(path+".user-limit-factor", []float64{1, 1.5, 2, 100}[t.IntN(4)])
			set(path+".minimum-user-limit-percent", []int{25, 50, 100}[t.IntN(3)])
		}
	}
	grow(sched.RootName, 48, 48)
	return t
}

func randomFair(test *testing.T, seed uint64) *randomTree {
	t := &randomTree{Rand: rand.New(rand.NewPCG(seed, 2)), labels: []string{""}, dominant: true}
	var text strings.Builder
	fmt.Fprintf(&text, "<defaultQueueSchedulingPolicy>%s</defaultQueueSchedulingPolicy>", []string{"drf", "fair"}[seed%2])
	var grow func(parent string)
	grow = func(parent string) {
		for _, name := range t.childNames() {
			fmt.Fprintf(&text, "<queue name=%q><weight>%d</weight>", name, 1+t.IntN(4))
			if least := t.IntN(9); parent == sched.RootName {
				fmt.Fprintf(&text, "<minResources>%d mb, %d vcores</minResources>", least<<10, least)
			}
			switch t.IntN(3) {
			case 0:
				fmt.Fprintf(&text, "<maxResources>%d%%</maxResources>", 20+t.IntN(80))
			case 1:
				memory := 8 + t.IntN(40)
				fmt.Fprintf(&text, "<maxResources>%d mb, %d vcores</maxResources>", memory<<10, memory+t.IntN(8))
			}
			if path := parent + "." + name; !t.isLeaf(path) {
				grow(path)
			}
			text.WriteString("</queue>")
		}
	}
	grow(sched.RootName)
	t.site = fairSite(test, text.String())
	return t
}

// A randomCluster runs one randomTree.
type randomCluster struct {
	*rig
	tree  *randomTree
	nodes []*fakeNode
	apps  map[string]*fakeAM // by leaf
}

func TestOnRandomTreesAllFiguresAgreeAndAreWhatIsGranted(t *testing.T) {
	for _, policy := range []string{"Capacity", "Fair"} {
		var reservations int64
		for seed := range *randomTrees {
			t.Run(fmt.Sprint(policy, seed), func(t *testing.T) {
				tree := randomCapacity(seed)
				if policy == "Fair" {
					tree = randomFair(t, seed)
				}
				withRig(t, tree.site, func(r *rig) {
					c := &randomCluster{rig: r, tree: tree, apps: map[string]*fakeAM{}}
					c.allGetTheirShares()
					c.oneGetsItsLimit()
					reservations += c.reserve()
				})
			})
		}
		if reservations == 0 {
			t.Errorf("no tree of %s had a reservation", policy)
		}
	}
}

func (c *randomCluster) request(leaf, label string, size yarn.Resource, count int32) {
	if c.apps[leaf] == nil {
		c.apps[leaf] = c.submit(leaf).register()
	}
	ask := yarn.ResourceRequest{ResourceName: yarn.Anywhere, Priority: int32(len(label)), Size: size, Count: count, Label: label}
	c.apps[leaf].allocate(yarn.AllocateRequest{Asks: []yarn.ResourceRequest{ask}})
}

func (c *randomCluster) settle() {
	for range 2 {
		time.Sleep(time.Second)
		for _, n := range c.nodes {
			n.heartbeat()
		}
	}
}

func (c *randomCluster) endAll() {
	for _, leaf := range c.tree.leaves {
		if app := c.apps[leaf]; app != nil {
			c.end(app.id, "done")
		}
	}
	clear(c.apps)
	c.settle()
}

func (c *randomCluster) view(path string) (view sched.QueueView) {
	scope := sched.ViewScope{Stats: true, TotalCapacity: true, Children: true, Users: true, Labels: c.tree.labels}
	c.loop.scan(func(from *core.Core, lock sched.ReadLock) { from.ViewQueue(path, scope, &view, lock) })
	return view
}

// allGetTheirShares has every leaf ask before the nodes join, so that none comes first.
func (c *randomCluster) allGetTheirShares() {
	hosts := []string{"127.0.0.1", "127.0.0.1", "127.0.0.1"}
	if len(c.tree.labels) > 1 {
		hosts = append(hosts, "127.0.0.2")
		c.want(c.ask("POST add-node-labels", `{"nodeLabelInfo": [{"name": "gpu", "exclusivity": true}]}`), http.StatusOK)
		c.want(c.ask("POST nodes/127.0.0.2/replace-labels?labels=gpu", ""), http.StatusOK)
	}
	for _, leaf := range c.tree.leaves {
		for _, label := range c.tree.labels {
			c.request(leaf, label, gb(1, 1), 100)
		}
	}
	for port, host := range slices.Repeat(hosts, 4) {
		c.nodes = append(c.nodes, c.nodeOn(host, int32(1+port)))
	}
	c.settle()
	c.compareFigures("all ask")
	for _, leaf := range c.tree.leaves {
		for _, p := range c.view(leaf).Partitions {
			slack := int64(strings.Count(leaf, ".")) << 10 // containers are whole, so each level may cost one
			owed := max(p.Guaranteed[yarn.Memory], p.FairShare[yarn.Memory])
			if !c.tree.lopsided && p.Allocated[yarn.Memory] < min(owed, p.MaxCapacity[yarn.Memory])-slack {
				c.t.Errorf("%s in %q is shown a share of %d MB, and is granted %v", leaf, p.Label, owed, p.Allocated)
			}
		}
	}
	c.endAll()
}

// oneGetsItsLimit lets one user alone have as much as the figures say, and no more.
func (c *randomCluster) oneGetsItsLimit() {
	leaf := c.tree.leaves[c.tree.IntN(len(c.tree.leaves))]
	partition := c.tree.IntN(len(c.tree.labels))
	label := c.tree.labels[partition]
	size := gb(1, 1+c.tree.Int64N(2))
	fit := func(limit yarn.Resource) int64 {
		if c.tree.dominant {
			return min(limit[yarn.Memory]/size[yarn.Memory], limit[yarn.VCores]/size[yarn.VCores])
		}
		return limit[yarn.Memory] / size[yarn.Memory]
	}
	c.request(leaf, label, size, 1)
	c.settle()
	shown := c.view(leaf).Partitions[partition]
	most := fit(shown.MaxCapacity)
	least := most
	if c.schedulerName() == sched.CapacityScheduler {
		least = fit(shown.Users[0].Limit)
		most = min(most, least+1) // a user who is at the limit gets one more
	}
	c.request(leaf, label, size, 100)
	c.settle()
	if got := c.view(leaf).Partitions[partition].Containers; got < least || got > most {
		c.t.Errorf("%s in %q is granted %d of %v, and its figures say from %d to %d", leaf, label, got, size, least, most)
	}
	c.compareFigures("one asks")
	c.endAll()
}

// reserve asks for containers that leave a part of each node free, and counts the reservations.
func (c *randomCluster) reserve() int64 {
	for _, leaf := range c.tree.leaves {
		c.request(leaf, c.tree.labels[c.tree.IntN(len(c.tree.labels))], gb(3, 1), 20)
	}
	c.settle()
	c.compareFigures("nodes are reserved")
	return c.view(sched.RootName).Stats.ReservedContainers
}
