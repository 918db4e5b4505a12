package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/rm/rest"
	"heddle/internal/rm/usagereport"
	"heddle/internal/webclient"
	"heddle/internal/yarnclient"
)

// usageTimeout allows for a year's report by the hour, which may have millions of rows.
const usageTimeout = 30 * time.Minute

var usageCommand = command{
	name:     "usage",
	synopsis: "[--since WHEN] [--until WHEN] [--by KEY]... [--json | --csv] [flags]",
	summary:  "Report who has used what",
	about: `Adds up the memory, vcores and GPUs that applications have held and really used, the time that they have
waited, and the work that they have lost to preemption. Running applications are included.

WHEN is a date (2027-01-31, 2027-01, today, yesterday), a time (2027-01-31T14:00, 14:00), or how long ago
(12h, 7d, 2w, 3mo). A date means its start, so --until leaves that day out. Usage is counted by the hour,
and an hour that the range cuts counts whole. JSON and CSV are in MB-seconds and vcore-seconds.`,
	examples: []string{
		"heddle usage --since 7d",
		"heddle usage --since 2027-01 --until 2027-02 --by queue,user --csv",
		"heddle usage --by day --user ann --json",
	},
	options: []option{
		{name: "--since", values: "WHEN", usage: "from then on (default: all that is kept)", check: checkWhen},
		{name: "--until", values: "WHEN", usage: "up to then (default: now)", check: checkWhen},
		{name: "--by", values: "KEY", usage: "group by user (default), queue, type, hour, day or month", repeats: true, check: notEmpty},
		{name: "--user", values: "USER", usage: "only this user's applications", repeats: true, check: notEmpty},
		{name: "--queue", values: "QUEUE", usage: "only this queue, and those beneath it", repeats: true, check: notEmpty},
		{name: "--zone", values: "ZONE", usage: "the time zone, such as UTC or Europe/Berlin (default: the ResourceManager's)", check: notEmpty},
		{name: "--csv", usage: "print CSV"},
		jsonOption, confOption, overrideOption,
	},
	run: runUsage,
}

// checkWhen checks only the form. The ResourceManager reads the time, by its own clock and zone.
func checkWhen(text string) error {
	_, err := usagereport.ParseTime(text, time.Now().UTC())
	return err
}

func runUsage(ctx context.Context, c *commandLine) error {
	by, err := usagereport.ParseKeys(c.list("--by"))
	if err != nil {
		return usagef("--by: %w", err)
	}
	write := writeUsageTable
	switch {
	case c.has("--json") && c.has("--csv"):
		return usagef("give --json or --csv, not both")
	case c.has("--json"):
		write = writeUsageJSON
	case c.has("--csv"):
		write = writeUsageCSV
	}
	config, err := c.configSource().load()
	if err != nil {
		return err
	}
	settings, err := yarnclient.ParseSettings(config)
	if err != nil {
		return err
	}
	call := webCall{method: http.MethodGet, route: rest.UsageRoute, query: url.Values{}, timeout: usageTimeout}
	for _, name := range []string{"since", "until", "by", "user", "queue", "zone"} {
		call.query[name] = c.given["--"+name]
	}
	return sendWeb(ctx, config, settings, call, func(host string, reply *http.Response) error {
		if !strings.HasPrefix(reply.Header.Get("Content-Type"), "application/json") || reply.StatusCode > http.StatusBadRequest {
			return decodeReply(host, reply, nil)
		}
		if reply.StatusCode != http.StatusOK {
			return usagef("%s", strings.TrimPrefix(webclient.Refusal(reply), reply.Status+": "))
		}
		answer := newUsageAnswer(reply.Body, by)
		out := bufio.NewWriter(os.Stdout)
		err := write(out, answer)
		if err == nil {
			err = out.Flush()
		}
		for _, note := range answer.notes() {
			notef(c.command, "%s", note)
		}
		return err
	})
}

func writeUsageJSON(out io.Writer, answer *usageAnswer) error {
	before := "[\n  "
	end := "[]\n"
	for row, err := range answer.encodedRows() {
		var text strings.Builder
		if err == nil {
			err = writeJSON(&text, row, "  ")
		}
		if err == nil {
			_, err = io.WriteString(out, before+strings.ReplaceAll(strings.TrimSpace(text.String()), "\n", "\n  "))
		}
		if err != nil {
			return err
		}
		before = ",\n  "
		end = "\n]\n"
	}
	_, err := io.WriteString(out, end)
	return err
}

func writeUsageCSV(out io.Writer, answer *usageAnswer) error {
	return usagereport.WriteCSV(out, answer.by, answer.rows(printable))
}

func writeUsageTable(out io.Writer, answer *usageAnswer) error {
	const alignedRows = 10_000 // which bounds the memory that the table takes
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	line := func(keys []string, figures ...string) {
		fmt.Fprint(table, strings.Join(keys, "\t"), "\t")
		for i, figure := range figures {
			fmt.Fprintf(table, " %*s", len(usageHeadings[i]), figure)
		}
		fmt.Fprintln(table)
	}
	var total core.Figures
	count := 0
	for row, err := range answer.rows(oneLine) {
		if err != nil {
			return err
		}
		if count == 0 {
			fmt.Fprintf(out, "Usage %s\n\n", answer.describeRange())
			line(each(answer.by, func(key usagereport.Key) string { return strings.ToUpper(string(key)) }), usageHeadings...)
		}
		line(row.Keys, usageCells(&row.Figures)...)
		total.Add(&row.Figures)
		count++
		if count%alignedRows == 0 {
			if err := table.Flush(); err != nil {
				return err
			}
		}
	}
	switch {
	case count == 0:
		fmt.Fprintf(out, "No usage %s\n", answer.describeRange())
	case count > 1:
		line(append([]string{"TOTAL"}, make([]string, len(answer.by)-1)...), usageCells(&total)...)
	}
	return table.Flush()
}

// usageHeadings are padded to the widths of their columns.
var usageHeadings = []string{" GB-HOURS", " USED", " VCORE-HOURS", " USED", " GPU-HOURS", " USED", " HOURS-WAITED", " GB-HOURS-PREEMPTED"}

func usageCells(f *core.Figures) []string {
	return []string{
		usagereport.GBHours(f.Allocated.MemorySeconds), usagereport.Utilization(f.Used.MemorySeconds, f.Measured.MemorySeconds),
		usagereport.Hours(f.Allocated.VCoreSeconds), usagereport.Utilization(f.Used.VCoreSeconds, f.Measured.VCoreSeconds),
		usagereport.Hours(f.Allocated.GPUSeconds), usagereport.Utilization(f.Used.GPUSeconds, f.Measured.GPUSeconds),
		usagereport.Hours(f.WaitSeconds), usagereport.GBHours(f.Preempted.MemorySeconds),
	}
}
