package rm

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"heddle/internal/yarn"
)

// An activity is a record, a request or a row of nodes.
type activity struct {
	NodeID, Diagnostic  string
	NodeIDs             []string
	Count               int
	AllocationRequestID int64
	Children            []activity
}

// wantRecords compares a line for each record: its node, then each request's id, and the nodes in each of its rows.
func (r *rig) wantRecords(id yarn.AppID, query string, want ...string) (records []activity) {
	r.t.Helper()
	var body struct {
		AppActivities struct{ Allocations []activity }
	}
	answer := r.ask("GET scheduler/app-activities/"+id.String()+query, "")
	r.want(answer, http.StatusOK)
	ok(r.t, json.Unmarshal(answer.Body.Bytes(), &body))
	var got []string
	for _, record := range body.AppActivities.Allocations {
		line := record.NodeID
		for _, request := range record.Children {
			line += fmt.Sprintf(" #%d", request.AllocationRequestID)
			for _, row := range request.Children {
				line += " " + row.NodeID + strings.Join(row.NodeIDs, "+")
				if row.Count != len(row.NodeIDs) {
					r.t.Errorf("%s: the count is wrong in %+v", query, row)
				}
			}
		}
		got = append(got, strings.ReplaceAll(line, "127.0.0.1:", "n"))
	}
	if !slices.Equal(got, want) {
		r.t.Fatalf("%s: got %q, want %q", query, got, want)
	}
	return body.AppActivities.Allocations
}

func TestActivitiesHaveRowsForNodes(t *testing.T) {
	withRig(t, nil, func(r *rig) {
		r.node(1)
		r.node(2)
		r.node(3)
		r.want(r.ask("POST nodes/127.0.0.1:3/resource", `{"resource": {"memory": 1024, "vCores": 1}}`), http.StatusOK)
		m := r.submit("default").register()
		m.allocate(asking(9))
		m.allocate(yarn.AllocateRequest{Asks: []yarn.ResourceRequest{
			{ResourceName: yarn.Anywhere, Size: yarn.Size(1024, 1), Count: 1, Priority: 8, RequestID: 10},
			{ResourceName: yarn.Anywhere, Size: yarn.Size(2048, 1), Count: 1, Priority: 9, RequestID: 20},
		}})
		const both = "?allocationRequestIds=10,20"
		r.wantRecords(m.id, both, "n1 #10 n1 #20 n1", "n2 #10 n2 #20 n2", "n3 #10 n3 #20 n3")
		r.wantRecords(m.id, both+"&limit=2", "n1 #10 n1 #20 n1", "n2 #10 n2 #20 n2")
		r.wantRecords(m.id, both+"&summarize=true&limit=1", " #10 n1 n2 n3 #20 n1 n2 n3")
		summary := r.wantRecords(m.id, both+"&summarize=TRUE&groupBy=diagnostic", " #10 n1+n2+n3 #20 n3 n1+n2")
		rows := summary[0].Children[1].Children
		if !strings.Contains(rows[0].Diagnostic, "smaller than") || !strings.Contains(rows[1].Diagnostic, "too little free") {
			t.Errorf("the large request has the rows %+v", rows)
		}

		const ofNode = "GET scheduler/activities?nodeId=127.0.0.1:2"
		r.want(r.ask(ofNode, ""), http.StatusOK, `too little free for the request","nodeId":"127.0.0.1:2"`, "!nodeIds")
		r.want(r.ask(ofNode+"&groupBy=diagnostic", ""), http.StatusOK, `"count":1`, `"nodeIds":["127.0.0.1:2"]`)

		m.allocate(yarn.AllocateRequest{Blacklist: []string{"127.0.0.1"}})
		r.want(r.ask(ofNode, ""), http.StatusOK, "Node is blacklisted")
	})
}
