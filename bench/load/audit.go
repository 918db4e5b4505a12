package load

import (
	"errors"
	"fmt"
	"math"

	"heddle/internal/yarn"
)

// ErrVoid is in the chain of an error that says that the ResourceManager broke a rule, so its speed means nothing.
var ErrVoid = errors.New("THE RUN IS VOID")

func void(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrVoid, fmt.Sprintf(format, args...))
}

const (
	shareTolerance = 0.02
	// maxSkip bounds the gap between an AM's container numbers, and so the memory that a wrong one can take.
	maxSkip = 1 << 24
)

// progress is the set of steps that a container has taken.
type progress uint8

const (
	isGranted progress = 1 << iota
	hasExited
	completionReported
	removalOrdered

	cycleDone = isGranted | hasExited | completionReported | removalOrdered
)

// An audit is the generator's own account of every container. AMs and nodes go by their indexes, and containers by
// their sequence numbers.
type audit struct {
	slots      int          // of a node
	queueOf    []int        // by AM
	containers [][]progress // by AM
	held       []int        // by node
	open       int          // containers whose cycle is not done
	tally      Tally
}

func (l *audit) addAM(queue int) {
	l.queueOf = append(l.queueOf, queue)
	l.containers = append(l.containers, nil)
}

func sequence(id int64) int { return int(yarn.ContainerID{ID: id}.Seq()) }

func (l *audit) progress(am int, id int64) progress {
	if all := l.containers[am]; sequence(id) < len(all) {
		return all[sequence(id)]
	}
	return 0
}

func (l *audit) granted(am int, id int64, node int) error {
	missing := sequence(id) + 1 - len(l.containers[am])
	switch {
	case l.progress(am, id) != 0:
		return void("container %d of ApplicationMaster %d was granted twice", id, am)
	case missing > maxSkip:
		return void("ApplicationMaster %d was granted container %d, far out of sequence", am, id)
	case node < 0 || node >= len(l.held):
		return void("container %d of ApplicationMaster %d is on a node that does not exist", id, am)
	case l.held[node] == l.slots:
		return void("node %d is overcommitted: it has room for %d containers, and was granted one more", node, l.slots)
	case missing > 0:
		l.containers[am] = append(l.containers[am], make([]progress, missing)...)
	}
	l.held[node]++
	l.open++
	l.step(am, id, isGranted)
	return nil
}

func (l *audit) exited(am int, id int64, node int) {
	l.held[node]--
	l.tally.Ran[l.queueOf[am]]++
	l.step(am, id, hasExited)
}

// reportedToAM takes a completion that has reached its AM. YARN allows one to arrive twice.
func (l *audit) reportedToAM(am int, id int64, exit int32) error {
	if l.progress(am, id)&hasExited == 0 || exit != 0 {
		return void("container %d of ApplicationMaster %d was lost: it ended with status %d, which no node reported", id, am, exit)
	}
	l.step(am, id, completionReported)
	return nil
}

func (l *audit) removedFromNM(am int, id int64) {
	if l.progress(am, id) != 0 {
		l.step(am, id, removalOrdered)
	}
}

func (l *audit) step(am int, id int64, step progress) {
	p := &l.containers[am][sequence(id)]
	if *p != cycleDone && *p|step == cycleDone {
		l.open--
		l.tally.Cycles++
	}
	*p |= step
}

// checkDrained checks that nothing is left, in the audit or in the ResourceManager's list of running nodes.
func (l *audit) checkDrained(nodes []yarn.NodeReport) error {
	if l.open > 0 {
		return void("%d containers were lost: their ends never reached their ApplicationMasters, or were never acknowledged", l.open)
	}
	if len(nodes) != len(l.held) {
		return void("%d of %d nodes are running", len(nodes), len(l.held))
	}
	for _, n := range nodes {
		if n.Containers != 0 {
			return void("%d containers were lost: they are booked on %v, and no ApplicationMaster has them", n.Containers, n.ID)
		}
	}
	return nil
}

// ShareError is how far the worst-served or best-served queue is from its due, as a fraction of that due. All
// containers live equally long, so a queue's share of the cluster is its share of the count.
func (t Tally) ShareError() (float64, error) {
	var ran int64
	for _, n := range t.Ran {
		ran += n
	}
	if ran == 0 {
		return 0, void("no container ran")
	}
	perWeight := float64(ran) / float64(totalWeight(len(t.Ran)))
	worst := 0.0
	at := 0
	for queue, got := range t.Ran {
		if off := math.Abs(float64(got)/(perWeight*float64(weight(queue))) - 1); off > worst {
			worst = off
			at = queue
		}
	}
	if worst > shareTolerance {
		return worst, void("shares are off by %.1f%%: %s got %d containers and was due %.0f",
			100*worst, QueuePath(at), t.Ran[at], perWeight*float64(weight(at)))
	}
	return worst, nil
}
