package store

import (
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// asListed is what a listing keeps of an application.
func asListed(app *core.EndedApp) *core.EndedApp {
	listed := &core.EndedApp{Report: app.Report, ACLs: app.ACLs, Totals: app.Totals}
	if n := len(app.Attempts); n > 0 {
		listed.Attempts = []core.AttemptRecord{{AM: app.Attempts[n-1].AM}}
	}
	return listed
}

func TestFastDecodingReadsWhatDecodingDoes(t *testing.T) {
	c := codec{sampleTypes}
	reversed := fullEnded(1)
	slices.Reverse(reversed.Attempts) // one of the two has no AM
	for _, app := range []*core.EndedApp{fullEnded(1), reversed, {Report: yarn.AppReport{ID: appID(1)}}} {
		body, err := proto.Marshal(c.encodeEnded(app))
		check(t, err)
		var got core.EndedApp
		check(t, c.fastDecodeEnded(appID(1), body, &got))
		same(t, &got, asListed(c.decodeEnded(appID(1), c.encodeEnded(app))))
		failsWith(t, c.fastDecodeEnded(appID(1), body[:len(body)-1], &got), "not a protobuf")
	}
}
