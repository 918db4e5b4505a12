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

	"golang.org/x/sync/errgroup"

	"heddle/bench/load"
	"heddle/e2e/harness"
	"heddle/internal/pb/field"
	"heddle/internal/protocol/wire"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

const historyRow = "Listing the history"

var (
	peakAdded   = metric{name: historyRow + ": added to the server's peak memory", unit: " MB", most: 200, unranked: true}
	lastAnswer  = metric{name: historyRow + ": until the last client has its answer", unit: " s", unranked: true}
	historyFile = metric{name: historyRow + ": size of the state", unit: " MB", unranked: true}
)

// A lister calls seen with the sequence number of each application that it is sent.
type lister func(ctx context.Context, c cluster, seen func(seq int)) error

// history has many clients list all ended applications at once. It is of Heddle alone. Each protocol gets a ResourceManager
// that has only just started, since an earlier peak would hide a part of the new one.
func history(ctx context.Context, s *session) error {
	listerFor := map[string]lister{"RPC": listOverRPC, "REST": listOverREST}
	var setups []setup
	for _, variant := range []string{"RPC", "REST"} {
		setups = append(setups, setup{
			build: heddle, policy: capacity, variant: variant, oneQueue: true,
			settings: map[string]string{"heddle.resourcemanager.history.max-applications": strconv.Itoa(s.ended)},
		})
	}
	fileSizes := map[*candidate]int64{}
	a := s.enter(ctx, setups, func(c *candidate) (err error) {
		fileSizes[c], err = writeHistory(ctx, c.cluster, s.ended)
		if err != nil {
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
		used, err := a.meter(ctx, c, func() error { return listAtOnce(ctx, c.cluster, listerFor[c.variant], s.ended) })
		if err != nil {
			return err
		}
		all[c] = append([]figure{
			{metric: peakAdded, value: (used.peakMiB - before.peakMiB) * (1 << 20) / 1e6},
			{metric: lastAnswer, value: used.elapsed.Seconds()},
			{metric: historyFile, value: float64(fileSizes[c]) / 1e6},
		}, used.figures(historyRow, "application listed", listers*s.ended)...)
		log.Printf("  %v: %v", c, all[c])
		return nil
	})
	a.record(all)
	return nil
}

// listAtOnce wants every client to get each application once, newest first.
func listAtOnce(ctx context.Context, c cluster, list lister, apps int) error {
	group, ctx := errgroup.WithContext(ctx)
	for range listers {
		group.Go(func() error {
			next := apps
			inOrder := true
			err := list(ctx, c, func(seq int) {
				inOrder = inOrder && seq == next
				next--
			})
			if err == nil && (!inOrder || next != 0) {
				err = fmt.Errorf("%w: a listing of %d applications had %d, in order: %t", load.ErrVoid, apps, apps-next, inOrder)
			}
			return err
		})
	}
	return group.Wait()
}

// listOverRPC asks as `yarn application -list -appStates ALL` does, and waits as long. It decodes only the ids.
func listOverRPC(ctx context.Context, c cluster, seen func(seq int)) error {
	var filter yarn.AppFilter
	for state := yarn.AppNew; state <= yarn.AppKilled; state++ {
		filter.States = append(filter.States, state)
	}
	request, err := wire.Apps.Request.Marshal(nil, filter)
	if err != nil {
		return err
	}
	client := rpc.NewClient(rpc.ClientConfig{
		Address: c.Settings[harness.ClientAddress], Protocol: "org.apache.hadoop.yarn.api.ApplicationClientProtocolPB", User: "bench",
	})
	defer client.Close()
	return client.CallBytes(ctx, wire.Apps.Name, request, func(reply []byte) error {
		reports := field.Read(reply)
		for reports.Next() {
			seen(int(firstField(firstField(reports.Bytes).Bytes).Number)) // its applicationId's id
		}
		if reports.Broken() {
			return errors.New("malformed protobuf")
		}
		return nil
	})
}

func firstField(message []byte) field.Reader {
	r := field.Read(message)
	for r.Next() && r.Tag>>3 != 1 {
		continue
	}
	return r
}

// listOverREST looks only for the ids, and for the document's end.
func listOverREST(ctx context.Context, c cluster, seen func(seq int)) error {
	return c.get(ctx, "/ws/v1/cluster/apps", func(body io.Reader) error {
		marker := fmt.Appendf(nil, `"id":"application_%d_`, historyCluster)
		pieces := bufio.NewScanner(body)
		pieces.Buffer(make([]byte, readBuffer), readBuffer)
		pieces.Split(func(data []byte, atEOF bool) (int, []byte, error) {
			if i := bytes.Index(data, marker); i >= 0 {
				return i + len(marker), data[:i], nil
			}
			return bufio.ScanLines(data, atEOF) // which gives the last piece, since the document has no line breaks
		})
		pieces.Scan() // what comes before the first id
		whole := false
		for pieces.Scan() {
			number, _, _ := bytes.Cut(pieces.Bytes(), []byte(`"`))
			seq, _ := strconv.Atoi(string(number)) // anything else is out of order
			seen(seq)
			whole = bytes.HasSuffix(pieces.Bytes(), []byte("}]}}"))
		}
		if pieces.Err() == nil && !whole {
			return fmt.Errorf("%w: a listing has no end", load.ErrVoid)
		}
		return pieces.Err()
	})
}
