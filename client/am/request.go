package am

import (
	"context"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"heddle/client"
	"heddle/internal/yarn"
	"heddle/internal/yarnclient"
)

// A Request describes one container. The zero Request is for the default size, anywhere.
type Request struct {
	// Resources is its size.
	Resources client.Resources
	// Priority orders the AM's own requests: lower goes first. It is not negative.
	Priority int
	// Hosts and Racks are where it should be, as the cluster names them: "node7.example.com", "/rack2". The racks of
	// Hosts are added. They are preferences: after the scheduler's locality delay, any node will do.
	Hosts, Racks []string
}

// Locality says how near a container is to where it was wanted.
type Locality string

// The localities, best first.
const (
	NodeLocal Locality = "node-local" // on one of the request's hosts
	RackLocal Locality = "rack-local" // on one of its racks
	OffSwitch Locality = "off-switch" // elsewhere, or the request named no host or rack
)

// Acquire asks for a container, and waits until it is granted. If ctx ends first, the request is withdrawn. Any number
// of calls may wait at once. A grant goes to the oldest request of its priority and size that wants its host, else to
// the oldest that wants its rack, else to the oldest.
//
// The caller must start a process in the container, or release it.
func (m *Master) Acquire(ctx context.Context, r Request) (*Container, error) {
	size, err := m.check(r)
	if err != nil {
		return nil, err
	}
	locations := slices.Concat(r.Hosts, r.Racks)
	if len(locations) > 0 {
		list, err := m.currentNodes(ctx, nil)
		if err != nil {
			return nil, err
		}
		for _, host := range r.Hosts {
			if rack, known := list.racks[host]; known {
				locations = append(locations, rack)
			}
		}
	}
	m.mu.Lock()
	w := m.asks.add(int32(r.Priority), size, locations)
	m.heartbeatSoon()
	m.mu.Unlock()

	c, err := m.await(ctx, w)
	if err != nil {
		m.withdraw([]*waiter{w}, nil)
	}
	return c, err
}

func (m *Master) await(ctx context.Context, w *waiter) (*Container, error) {
	select {
	case c := <-w.granted:
		return c, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-m.lifetime.Done():
		return nil, context.Cause(m.lifetime)
	}
}

// withdraw takes back requests, and releases what they have been granted, in one heartbeat. received are the grants that
// await has already returned.
func (m *Master) withdraw(waiters []*waiter, received []*Container) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, w := range waiters {
		m.asks.remove(w)
		select {
		case c := <-w.granted:
			received = append(received, c)
		default:
		}
	}
	for _, c := range received {
		c.release(exitReleased, "")
	}
	m.heartbeatSoon()
}

// check refuses a request that the ResourceManager would refuse, because that would fail the whole heartbeat.
func (m *Master) check(r Request) (size yarn.Resource, err error) {
	if r.Priority < 0 || r.Priority > math.MaxInt32 {
		return size, yarnclient.Invalidf("the priority %d is not from 0 to %d", r.Priority, math.MaxInt32)
	}
	for _, host := range r.Hosts {
		if !isResourceName(host) || strings.Contains(host, "/") {
			return size, yarnclient.Invalidf("%.300q is not a host's name", host)
		}
	}
	for _, rack := range r.Racks {
		if !isResourceName(rack) || !strings.HasPrefix(rack, "/") {
			return size, yarnclient.Invalidf("%.300q is not a rack's name, which begins with /", rack)
		}
	}
	size, err = m.site.Size(yarnclient.Resources(r.Resources))
	if err != nil {
		return size, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.maxSize.IsZero() { // the response to the registration was lost, so the maximum is not known
		return size, nil
	}
	return size, m.site.CheckSize(size, m.maxSize, "queue")
}

// maxResourceName is the longest name of a host or rack that Heddle's ResourceManager takes, in bytes.
const maxResourceName = 1 << 10

func isResourceName(name string) bool {
	return name != "" && name != yarn.Anywhere && len(name) <= maxResourceName && utf8.ValidString(name)
}

// SetBlacklist names the hosts on which the AM wants no more containers, in place of any earlier list.
func (m *Master) SetBlacklist(hosts []string) {
	list := map[string]bool{}
	for _, host := range hosts {
		if isResourceName(host) { // no host has another name, and the ResourceManager would refuse the heartbeat
			list[host] = true
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.asks.blacklist = list
	m.heartbeatSoon()
}
