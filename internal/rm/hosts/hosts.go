// Package hosts reads Hadoop's lists of the hosts that may join a cluster, and of those that may not: the
// include and exclude files. Hadoop: HostsFileReader and NodesListManager.
package hosts

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"
)

// lookUpTimeout bounds the wait for DNS about one host.
const lookUpTimeout = 5 * time.Second

// Lists say who may join. The zero value admits everyone.
type Lists struct{ include, exclude list }

type list struct {
	entries      map[string]entry // by name or address, in lower case
	hasAddresses bool
}

type entry struct {
	line       int
	timeout    time.Duration
	hasTimeout bool
}

func (l list) has(name string) bool {
	_, listed := l.entries[name]
	return listed
}

func isAddress(name string) bool {
	_, err := netip.ParseAddr(name)
	return err == nil
}

// A Verdict is what the lists say of one host.
type Verdict struct {
	Excluded bool
	// Timeout is the host's own limit on a graceful decommission, if it HasTimeout.
	Timeout    time.Duration
	HasTimeout bool
}

// A LookUp gives a host's addresses, as net.Resolver.LookupHost does.
type LookUp func(ctx context.Context, host string) ([]string, error)

// Judge looks for a host under its name and its addresses. It asks DNS only if the verdict depends on them, and fails
// if DNS gives no answer. A name that does not exist is judged as a name.
func (l Lists) Judge(ctx context.Context, lookUp LookUp, host string) (Verdict, error) {
	if !l.needAddresses(strings.ToLower(host)) {
		return l.JudgeAt(host), nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookUpTimeout)
	defer cancel()
	addresses, err := lookUp(ctx, host)
	if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsNotFound {
		return l.JudgeAt(host), nil
	}
	if err != nil {
		return Verdict{}, fmt.Errorf("the host lists name addresses, and DNS has not given that of %s: %w", host, err)
	}
	return l.JudgeAt(host, addresses...), nil
}

func (l Lists) needAddresses(name string) bool {
	switch {
	case isAddress(name), l.exclude.has(name):
		return false
	case len(l.include.entries) == 0, l.include.has(name):
		return l.exclude.hasAddresses
	}
	return l.include.hasAddresses
}

// JudgeAt is Judge for a host whose addresses are known. Hadoop: NodesListManager.isValidNode.
func (l Lists) JudgeAt(host string, addresses ...string) Verdict {
	names := append([]string{strings.ToLower(host)}, addresses...)
	for _, name := range names {
		if e, listed := l.exclude.entries[name]; listed {
			return Verdict{Excluded: true, Timeout: e.timeout, HasTimeout: e.hasTimeout}
		}
	}
	return Verdict{Excluded: len(l.include.entries) > 0 && !slices.ContainsFunc(names, l.include.has)}
}
