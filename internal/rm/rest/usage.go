package rest

import (
	"io"
	"net/http"
	"time"

	"heddle/internal/rm/usagereport"
	"heddle/internal/webapp"
)

// UsageRoute is Heddle's own. With ".csv" after it, it gives the rows as CSV.
const UsageRoute = Root + "/usage"

func (a *api) usageReport(r *http.Request) (*usagereport.Report, error) {
	q, err := usagereport.ParseQuery(r.URL.Query(), time.Now())
	if err != nil {
		return nil, err
	}
	return a.rm.UsageReport(r.Context(), q)
}

// usage writes what a reader needs in order to show the rows before them.
func (a *api) usage(r *http.Request) (webapp.Answer, error) {
	report, err := a.usageReport(r)
	return webapp.Answer{Root: "usage", Stream: func(e *webapp.Encoder) error {
		writeTime := func(name string, t time.Time) {
			if !t.IsZero() {
				e.Text(name, t.In(report.Zone).Format(time.RFC3339))
			}
		}
		writeTime("since", report.Since)
		writeTime("until", report.Until)
		e.Text("zone", report.ZoneName(time.Now()))
		e.Bool("restricted", report.Restricted)
		e.List("row")
		for row, err := range report.Rows() {
			if err != nil {
				return err
			}
			e.Item()
			for i, key := range report.By {
				e.Text(string(key), row.Keys[i])
			}
			for _, column := range usagereport.Columns {
				if figure, known := column.Of(&row.Figures); known {
					e.Int(column.Name, figure)
				} else if !e.XML() {
					e.Value(column.Name, nil)
				}
			}
			e.Close()
			if err := e.Err(); err != nil {
				return err
			}
		}
		e.EndList()
		writeTime("mergedUntil", report.MergedUntil)
		return nil
	}}, err
}

func (a *api) usageCSV(w http.ResponseWriter, r *http.Request) {
	report, err := a.usageReport(r)
	if err == nil {
		err = webapp.SendText(w, "text/csv", func(out io.Writer) error { return usagereport.WriteCSV(out, report.By, report.Rows()) })
	}
	if err != nil {
		webapp.Refuse(w, r, err)
	}
}
