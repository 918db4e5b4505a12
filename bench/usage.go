package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"strconv"
	"time"

	"heddle/bench/load"
	"heddle/internal/rm/core"
	"heddle/internal/rm/rest"
)

// Each user works for some hours of every day, and in the next queue on the next day. So the year has every pair of the two.
const (
	usageRow         = "A year's usage"
	usageDays        = 365
	usageUsers       = 1000
	usageQueues      = 200
	usageHoursPerDay = 8
	usageHourlyRows  = usageDays * usageUsers * usageHoursPerDay
	usagePerHour     = 64 * 1024 * 3600 // MB-seconds
)

var usagePeak = metric{name: usageRow + ": added to the server's peak memory", unit: " MB", most: 100, unranked: true}

// usageReports are from the narrowest to the widest.
var usageReports = []struct {
	by   string
	rows int
}{
	{"user", usageUsers},
	{"user,queue,type", usageUsers * usageQueues},
	{"hour,user,queue,type", usageHourlyRows},
}

// yearOfUsage asks Heddle for reports on a year, one after another, and then for the page. The peak is over all of them.
func yearOfUsage(ctx context.Context, s *session) error {
	a := s.enter(ctx, []setup{{build: heddle, policy: capacity}}, func(c *candidate) error {
		if err := writeUsage(c.cluster); err != nil {
			return err
		}
		return c.start(ctx, c.ResourceManager)
	})
	all := map[*candidate][]figure{}
	a.inTurn(ctx, func(c *candidate) error {
		before, err := c.costOnceSettled(ctx)
		if err != nil {
			return err
		}
		var addedMB float64
		measure := func(name, path string, read func(io.Reader) error) error {
			used, err := a.meter(ctx, c, func() error { return c.get(ctx, path, read) })
			addedMB = (used.peakMiB - before.nowMiB) * (1 << 20) / 1e6
			log.Printf("  %s: %v, %.0f MB added so far", name, used.elapsed.Round(time.Millisecond), addedMB)
			all[c] = append(all[c], figure{metric: metric{name: usageRow + ": " + name, unit: " s", unranked: true}, value: used.elapsed.Seconds()})
			return err
		}
		for _, report := range usageReports {
			check := func(body io.Reader) error { return checkUsage(body, report.rows) }
			if err := measure("by "+report.by, rest.UsageRoute+"?by="+report.by, check); err != nil {
				return err
			}
		}
		err = measure("the page", "/cluster/usage?since=1y", func(body io.Reader) error {
			_, err := io.Copy(io.Discard, body)
			return err
		})
		all[c] = append(all[c], figure{metric: usagePeak, value: addedMB})
		return err
	})
	a.record(all)
	return nil
}

// writeUsage fills a stopped ResourceManager's state.
func writeUsage(c cluster) error {
	state, _, err := openState(c)
	if err != nil {
		return err
	}
	first := time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, -usageDays)
	for day := 0; day < usageDays && err == nil; day++ {
		err = state.AddUsage(usageOfDay(first, day))
	}
	return errors.Join(err, state.Close())
}

func usageOfDay(first time.Time, day int) (rows []core.UsageRow) {
	allocated := core.ResourceTime{MemorySeconds: usagePerHour, VCoreSeconds: 16 * 3600}
	used := core.ResourceTime{MemorySeconds: allocated.MemorySeconds * 0.6, VCoreSeconds: allocated.VCoreSeconds * 0.4}
	for user := range usageUsers {
		key := core.UsageKey{Span: time.Hour, User: fmt.Sprint("user", user), Queue: fmt.Sprint("root.q", (user+day)%usageQueues), Type: "SPARK"}
		for hour := range usageHoursPerDay {
			key.Start = first.Add(time.Duration(24*day+(user+hour)%24) * time.Hour)
			figures := core.Figures{Allocated: allocated, Measured: allocated, Used: used, WaitSeconds: 30}
			rows = append(rows, core.UsageRow{UsageKey: key, Figures: figures})
		}
	}
	return rows
}

// checkUsage wants so many rows, which add up to all that was written.
func checkUsage(body io.Reader, wantRows int) error {
	var rows int
	var total int64
	fields := bufio.NewReaderSize(body, readBuffer)
	for {
		field, err := fields.ReadSlice(',')
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		if number, found := bytes.CutPrefix(field[:len(field)-1], []byte(`"memorySeconds":`)); found {
			seconds, _ := strconv.ParseInt(string(number), 10, 64) // anything else spoils the total
			total += seconds
			rows++
		}
	}
	if want := int64(usageHourlyRows * usagePerHour); rows != wantRows || total != want {
		return fmt.Errorf("%w: a report has %d rows with %d MB-seconds; want %d with %d", load.ErrVoid, rows, total, wantRows, want)
	}
	return nil
}
