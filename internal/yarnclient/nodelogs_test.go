package yarnclient

import (
	"encoding/json"
	"slices"
	"testing"
)

// Hadoop's releases wrap the listing differently, and write a list of one without its brackets.
func TestEveryShapeOfAListingIsRead(t *testing.T) {
	const (
		file       = `{"fileName":"stdout","fileSize":"12","lastModifiedTime":"then"}`
		local      = `{"logAggregationType":"LOCAL","containerLogInfo":` + file + `}`
		aggregated = `{"logAggregationType":"AGGREGATED","containerLogInfo":[` + file + `]}`
	)
	for _, text := range []string{
		`[` + local + `]`,
		`{"containerLogsInfo":` + local + `}`,
		`{"containerLogsInfo":[` + local + `,` + aggregated + `]}`,
		`{"containerLogsInfoes":{"containerLogsInfo":[` + aggregated + `,` + local + `]}}`,
	} {
		var listings OneOrMany[logListing]
		err := json.Unmarshal([]byte(text), &listings)
		if got := localLogs(listings); err != nil || !slices.Equal(got, []listedLog{{"stdout", "12", "then", false}}) {
			t.Errorf("%s gives %v, %v", text, got, err)
		}
	}
}
