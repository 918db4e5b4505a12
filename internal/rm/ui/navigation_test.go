package ui

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

func TestNaturalOrder(t *testing.T) {
	want := []string{"", "10.0.0.9", "10.0.0.10", "a", "B", "n", "n02", "n2", "n2a", "n10", "n99999999999999999999999", "na"}
	for i, a := range want {
		for _, b := range want[i+1:] {
			if compareNaturally(a, b) >= 0 || compareNaturally(b, a) <= 0 {
				t.Errorf("%q is not before %q", a, b)
			}
		}
	}
}

func TestALinksTermIsReadBackWhole(t *testing.T) {
	for _, value := range []string{"ann", "ann lee", `"ann`, `o'hara`, `'a`, `CORP\ann`, `a \" b\`, "“a”", " a", "a\u00a0b", "user:x"} {
		want := []term{{"user", value}}
		if got := parseTerms(want[0].String(), "user"); !slices.Equal(got, want) {
			t.Errorf("%s is read as %q", want[0], got)
		}
	}
}

func TestARackIsNotThoseThatBeginAsItDoes(t *testing.T) {
	for text, want := range map[string]int{"/rack1": 1, "rack1": 1, "ack1": 4, "rack:/rack1 rack:rack2": 2, "rack:/rack": 0} {
		var nodes []yarn.NodeReport
		for i := range 12 {
			nodes = append(nodes, yarn.NodeReport{Rack: fmt.Sprint("/rack", i+1)})
		}
		if got := len(searchNodes(nodes, text)); got != want {
			t.Errorf("%q finds %d nodes, want %d", text, got, want)
		}
	}
}

func TestAMessageLinksToWhatItNames(t *testing.T) {
	got := string(viewer{}.Linked("<b>\x1b[1;31m container_e01_1_0002_01_000003 on n1:7 went to root.a.b (application_1_0004). " +
		"The setting is yarn.scheduler.capacity.root.a.capacity; see /logs/application_1_0004."))
	want := `&lt;b&gt; <a href="/cluster/container/container_e01_1_0002_01_000003">container_e01_1_0002_01_000003</a> on ` +
		`<a href="/cluster/node/n1:7">n1:7</a> went to <a href="/cluster/scheduler?q=root.a.b">root.a.b</a> ` +
		`(<a href="/cluster/app/application_1_0004">application_1_0004</a>). ` +
		`The setting is yarn.scheduler.capacity.root.a.capacity; see /logs/application_1_0004.`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// numberedApps has applications whose names are in no relation to their age.
type numberedApps struct {
	Backend
	count int
}

func (b numberedApps) Apps(context.Context, yarn.AppFilter, yarn.AppID) iter.Seq2[core.AppView, error] {
	return func(yield func(core.AppView, error) bool) {
		for i := b.count; i > 0; i-- {
			report := yarn.AppReport{ID: yarn.AppID{Cluster: 1, Seq: int32(i)}, Name: fmt.Sprint("day ", i*7919%b.count)}
			if !yield(core.AppView{AppReport: report}, nil) {
				return
			}
		}
	}
}

func TestSortingKeepsTheFirstOfMany(t *testing.T) {
	p := &Pages{backend: numberedApps{count: 5 * sortedApps}}
	table, err := p.sortApps(t.Context(), viewer{}, search{}, appOrders()["name"])
	if err != nil || len(table.Rows) != sortedApps || table.Matches != 5*sortedApps {
		t.Fatalf("got %d rows of %d, %v", len(table.Rows), table.Matches, err)
	}
	for i, row := range table.Rows {
		if strings.TrimPrefix(row.Name, "day ") != fmt.Sprint(i) {
			t.Fatalf("row %d is %q", i, row.Name)
		}
	}
}
