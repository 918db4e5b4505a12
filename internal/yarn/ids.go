package yarn

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
	"strings"
)

// The most digits that a part of an id may have, so that none overflows.
const (
	clusterDigits  = 18
	int32Digits    = 9
	epochDigits    = 6
	sequenceDigits = 12
)

// AppID names an application: the ResourceManager's start time in milliseconds, and a counter. Hadoop: ApplicationId.
type AppID struct {
	Cluster int64
	Seq     int32
}

func (id AppID) String() string { return fmt.Sprintf("application_%d_%04d", id.Cluster, id.Seq) }

// Compare orders applications by age, oldest first.
func (id AppID) Compare(other AppID) int {
	return cmp.Or(cmp.Compare(id.Cluster, other.Cluster), cmp.Compare(id.Seq, other.Seq))
}

// ParseAppID reads the form that String writes.
func ParseAppID(text string) (AppID, error) {
	n := numbersIn(text, "application_", clusterDigits, int32Digits)
	if n == nil {
		return AppID{}, fmt.Errorf("%q is not an application id; one looks like application_1700000000000_0001", text)
	}
	return AppID{n[0], int32(n[1])}, nil
}

// AttemptID names one run of an application's AM. Numbers start at 1. Hadoop: ApplicationAttemptId.
type AttemptID struct {
	App    AppID
	Number int32
}

func (id AttemptID) String() string {
	return fmt.Sprintf("appattempt_%d_%04d_%06d", id.App.Cluster, id.App.Seq, id.Number)
}

// ParseAttemptID reads the form that String writes.
func ParseAttemptID(text string) (AttemptID, error) {
	n := numbersIn(text, "appattempt_", clusterDigits, int32Digits, int32Digits)
	if n == nil {
		return AttemptID{}, fmt.Errorf("%q is not an attempt id; one looks like appattempt_1700000000000_0001_000001", text)
	}
	return AttemptID{AppID{n[0], int32(n[1])}, int32(n[2])}, nil
}

// ContainerID names a container. The low 40 bits of ID are a sequence number that starts at 1, and the bits above them
// are the ResourceManager's epoch. Hadoop: ContainerId.
type ContainerID struct {
	Attempt AttemptID
	ID      int64
}

const sequenceBits = 40

// NewContainerID packs an epoch and a sequence number.
func NewContainerID(attempt AttemptID, epoch, seq int64) ContainerID {
	return ContainerID{attempt, epoch<<sequenceBits | seq}
}

// Epoch counts the ResourceManager's restarts before the container was granted.
func (id ContainerID) Epoch() int64 { return id.ID >> sequenceBits }

// Seq is the container's number within its attempt and epoch.
func (id ContainerID) Seq() int64 { return id.ID & (1<<sequenceBits - 1) }

// Compare orders containers by application, attempt and age.
func (id ContainerID) Compare(other ContainerID) int {
	return cmp.Or(id.Attempt.App.Compare(other.Attempt.App), cmp.Compare(id.Attempt.Number, other.Attempt.Number),
		cmp.Compare(id.ID, other.ID))
}

func (id ContainerID) String() string {
	epoch := ""
	if id.Epoch() > 0 {
		epoch = fmt.Sprintf("e%02d_", id.Epoch())
	}
	app := id.Attempt.App
	return fmt.Sprintf("container_%s%d_%04d_%02d_%06d", epoch, app.Cluster, app.Seq, id.Attempt.Number, id.Seq())
}

// ParseContainerID reads the form that String writes.
func ParseContainerID(text string) (ContainerID, error) {
	withEpoch := text
	if !strings.HasPrefix(text, "container_e") {
		withEpoch = strings.Replace(text, "_", "_e0_", 1)
	}
	n := numbersIn(withEpoch, "container_e", epochDigits, clusterDigits, int32Digits, int32Digits, sequenceDigits)
	if n == nil {
		return ContainerID{}, fmt.Errorf("%q is not a container id; one looks like container_1700000000000_0001_01_000001", text)
	}
	return NewContainerID(AttemptID{AppID{n[1], int32(n[2])}, int32(n[3])}, n[0], n[4]), nil
}

// numbersIn reads a prefix and then numbers between underscores, each of at most so many digits. It gives nil for any other text.
func numbersIn(text, prefix string, maxDigits ...int) []int64 {
	rest, found := strings.CutPrefix(text, prefix)
	if !found || strings.Count(rest, "_") != len(maxDigits)-1 {
		return nil
	}
	numbers := make([]int64, len(maxDigits))
	for i, digits := range strings.Split(rest, "_") {
		n, err := strconv.ParseUint(digits, 10, 63)
		if err != nil || len(digits) > maxDigits[i] {
			return nil
		}
		numbers[i] = int64(n)
	}
	return numbers
}

// NodeID names a NodeManager by the address of its container port. Hadoop: NodeId.
type NodeID struct {
	Host string
	Port int32
}

// String is the text that tokens carry and that nodes compare. It never brackets the host; Address does.
func (id NodeID) String() string { return id.Host + ":" + strconv.Itoa(int(id.Port)) }

// Address is the node's container port, ready to dial.
func (id NodeID) Address() string { return net.JoinHostPort(id.Host, strconv.Itoa(int(id.Port))) }

// Compare orders nodes by host, then port.
func (id NodeID) Compare(other NodeID) int {
	return cmp.Or(cmp.Compare(id.Host, other.Host), cmp.Compare(id.Port, other.Port))
}

// ParseHostOrNode reads "host:port", or a host alone, which has port 0.
func ParseHostOrNode(text string) (NodeID, error) {
	host, port := text, "0"
	if colon := strings.LastIndexByte(text, ':'); colon > strings.LastIndexByte(text, ']') {
		host, port = text[:colon], text[colon+1:]
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || host == "" {
		return NodeID{}, fmt.Errorf("%.200q is not a host or a node; write HOST, or HOST:PORT", text)
	}
	return NodeID{Host: host, Port: int32(number)}, nil
}

// NextResponseID gives the responseId that follows id, in the heartbeats of both AMs and nodes. It wraps to 0 before it
// would turn negative.
func NextResponseID(id int32) int32 { return (id + 1) & 0x7fffffff }
