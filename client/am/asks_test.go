package am

import (
	"fmt"
	"strings"
	"testing"

	"heddle/internal/yarn"
)

var (
	small = yarn.Size(1024, 1)
	racks = map[string]string{"h1": "/a", "h2": "/a", "h3": "/a", "h4": "/b"}
)

func wantRows(t *testing.T, table *askTable, want string) {
	t.Helper()
	var request yarn.AllocateRequest
	table.flush(&request)
	var rows []string
	for _, ask := range request.Asks {
		rows = append(rows, fmt.Sprint(ask.ResourceName, "=", ask.Count))
	}
	for _, host := range request.Blacklist {
		rows = append(rows, "+"+host)
	}
	for _, host := range request.Unblacklist {
		rows = append(rows, "-"+host)
	}
	if got := strings.Join(rows, " "); got != want {
		t.Errorf("sent %q, want %q", got, want)
	}
}

// wantMatches grants containers on hosts, and names the waiters by their index.
func wantMatches(t *testing.T, table *askTable, waiters []*waiter, hosts, want string) {
	t.Helper()
	var grants []yarn.Container
	for _, host := range strings.Fields(hosts) {
		grants = append(grants, yarn.Container{Node: yarn.NodeID{Host: host}})
	}
	matches, surplus := table.match(grants, racks)
	var got []string
	for _, m := range matches {
		for i, w := range waiters {
			if w == m.waiter {
				got = append(got, fmt.Sprint(i, ":", m.grant.Node.Host, ":", m.locality))
			}
		}
	}
	for _, g := range surplus {
		got = append(got, "release:"+g.Node.Host)
	}
	if got := strings.Join(got, " "); got != want {
		t.Errorf("matched %q, want %q", got, want)
	}
}

func wanting(table *askTable, hosts ...string) (waiters []*waiter) {
	for _, host := range hosts {
		waiters = append(waiters, table.add(0, small, []string{host, racks[host], racks[host]}))
	}
	return waiters
}

func TestHostsBeforeRacksBeforeAnywhere(t *testing.T) {
	table := &askTable{}
	waiters := wanting(table, "h1", "h2", "h2")
	wantRows(t, table, "*=3 /a=3 h1=1 h2=2")
	wantRows(t, table, "")
	wantMatches(t, table, waiters, "h4 h3 h1 h4", "0:h1:node-local 1:h3:rack-local 2:h4:off-switch release:h4")
	wantRows(t, table, "*=0 /a=0 h1=0 h2=0")
	wantMatches(t, table, waiters, "", "")
	if rows := table.groups[0].rows; len(rows) > 0 {
		t.Errorf("rows that nobody wants are kept: %v", rows)
	}
}

func TestASurplusGrantOnAHostIsNotUsedForAnother(t *testing.T) {
	table := &askTable{}
	waiters := wanting(table, "h1", "h2")
	wantRows(t, table, "*=2 /a=2 h1=1 h2=1")
	wantMatches(t, table, waiters, "h1", "0:h1:node-local")
	wantRows(t, table, "*=1 /a=1 h1=0")
	wantMatches(t, table, waiters, "h1", "release:h1")
	wantRows(t, table, "*=1 /a=1")
	wantMatches(t, table, waiters, "h1", "1:h1:rack-local")
}

func TestBlacklistWithdrawsAHostAndIsSentAgain(t *testing.T) {
	table := &askTable{}
	waiters := wanting(table, "h1")
	wantRows(t, table, "*=1 /a=1 h1=1")
	table.blacklist = map[string]bool{"h1": true}
	wantRows(t, table, "h1=0 +h1")
	wantMatches(t, table, waiters, "h1", "release:h1")
	wantRows(t, table, "*=1 /a=1 h1=0")
	table.resend()
	wantRows(t, table, "*=1 /a=1 h1=0 +h1")
	table.blacklist = nil
	wantRows(t, table, "h1=1 -h1")
}

func TestTwoSizesAtOnePriority(t *testing.T) {
	table := &askTable{}
	table.add(0, small, nil)
	large := table.add(0, small.Times(2), nil)
	if matches, _ := table.match([]yarn.Container{{RequestID: 1}}, nil); len(matches) != 1 || matches[0].waiter != large {
		t.Errorf("the second request id matched %v", matches)
	}
}
