package yarn

import (
	"cmp"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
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

var appIDPattern = regexp.MustCompile(`^application_(\d{1,18})_(\d{1,9})$`)

// ParseAppID reads the form that String writes.
func ParseAppID(text string) (AppID, error) {
	n := numbersIn(appIDPattern, text)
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

var attemptIDPattern = regexp.MustCompile(`^appattempt_(\d{1,18})_(\d{1,9})_(\d{1,9})$`)

// ParseAttemptID reads the form that String writes.
func ParseAttemptID(text string) (AttemptID, error) {
	n := numbersIn(attemptIDPattern, text)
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

var containerIDPattern = regexp.MustCompile(`^container_(?:e(\d{1,6})_)?(\d{1,18})_(\d{1,9})_(\d{1,9})_(\d{1,12})$`)

// ParseContainerID reads the form that String writes.
func ParseContainerID(text string) (ContainerID, error) {
	n := numbersIn(containerIDPattern, text)
	if n == nil {
		return ContainerID{}, fmt.Errorf("%q is not a container id; one looks like container_1700000000000_0001_01_000001", text)
	}
	return NewContainerID(AttemptID{AppID{n[1], int32(n[2])}, int32(n[3])}, n[0], n[4]), nil
}

// numbersIn gives the pattern's groups as numbers, or nil if text does not match. The pattern must limit their digits,
// so that none overflows. A missing group is 0.
func numbersIn(pattern *regexp.Regexp, text string) (numbers []int64) {
	for i, group := range pattern.FindStringSubmatch(text) {
		if i > 0 {
			n, _ := strconv.ParseInt(group, 10, 64)
			numbers = append(numbers, n)
		}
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
