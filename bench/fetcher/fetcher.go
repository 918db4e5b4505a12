package fetcher

import (
	"bufio"
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"

	"golang.org/x/sync/errgroup"

	"heddle/internal/auth"
	"heddle/internal/yarn"
)

// As a reducer does, we make five requests at once, each for twenty maps and on a new connection.
const (
	parallelCopies = 5
	mapsAtOnce     = 20
)

const secret = "the benchmark's job"

var client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// Token is the service data with which a job joins the shuffle service.
func Token() (token []byte) {
	for _, field := range []string{"\x03job", secret, "mapreduce.job", "job"} {
		token = auth.AppendText(token, field)
	}
	return token
}

// A Job is an application that has joined the shuffle service of one node.
type Job struct {
	App  yarn.AppID
	Host string
	Port uint32
}

// Fetch pulls every partition, passes times over. It always checks headers and lengths, and with compare every byte.
func (j Job) Fetch(ctx context.Context, o Outputs, passes int, compare bool) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelCopies)
	for turn := range passes * o.partitions {
		for first := 0; first < o.maps; first += mapsAtOnce {
			group.Go(func() error { return j.fetch(ctx, o, first, min(first+mapsAtOnce, o.maps), turn%o.partitions, compare) })
		}
	}
	return group.Wait()
}

func (j Job) fetch(ctx context.Context, o Outputs, first, end, partition int, compare bool) error {
	var ids []string
	for m := first; m < end; m++ {
		ids = append(ids, o.id(m))
	}
	path := fmt.Sprintf("/mapOutput?job=job_%d_%04d&reduce=%d&map=%s", j.App.Cluster, j.App.Seq, partition, strings.Join(ids, ","))
	body, err := j.get(ctx, path)
	if err != nil {
		return err
	}
	defer body.Close()
	in := bufio.NewReaderSize(body, min(o.size*len(ids), 256<<10))
	for m := first; m < end; m++ {
		size := int64(o.size)
		header := auth.AppendVInt(auth.AppendVInt(auth.AppendVInt(auth.AppendText(nil, o.id(m)), size), size), int64(partition))
		if !comes(in, header, true) || !comes(in, o.content(m, partition), compare) {
			return fmt.Errorf("partition %d of %s did not come as it was written", partition, o.id(m))
		}
	}
	return nil
}

func comes(in *bufio.Reader, want []byte, compare bool) bool {
	if !compare {
		_, err := in.Discard(len(want))
		return err == nil
	}
	got := make([]byte, len(want))
	_, err := io.ReadFull(in, got)
	return err == nil && bytes.Equal(got, want)
}

func (j Job) get(ctx context.Context, path string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("http://%s:%d%s", j.Host, j.Port, path), nil)
	if err != nil {
		return nil, err
	}
	hash := sign(fmt.Sprint(j.Port, path))
	request.Header = http.Header{"name": {"mapreduce"}, "version": {"1.0.0"}, "UrlHash": {hash}}
	reply, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	if reply.StatusCode != http.StatusOK || reply.Header.Get("ReplyHash") != sign(hash) {
		defer reply.Body.Close()
		text, _ := io.ReadAll(io.LimitReader(reply.Body, 500))
		return nil, fmt.Errorf("the node answered %s with the hash %q: %q", reply.Status, reply.Header.Get("ReplyHash"), text)
	}
	return reply.Body, nil
}

func sign(text string) string {
	mac := hmac.New(sha1.New, []byte(secret))
	mac.Write([]byte(text))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
