package yarnclient

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"heddle/internal/protocol"
	"heddle/internal/webclient"
	"heddle/internal/yarn"
)

// ErrNoLog is in the chain of an error if the node has no such log, as for a container that never started.
var ErrNoLog = errors.New("no such log")

// A LogURL is the URL at which a node serves one log file of a container.
type LogURL string

// LogURL names a container's log, given the host:port of its node's web server.
func (c *Client) LogURL(nodeHTTP, container, file string) LogURL {
	return LogURL(c.settings.HTTP.URL(nodeHTTP, "/ws/v1/node/containers/"+container+"/logs/"+file, nil))
}

// nodeAddress is the host:port of a container's node's web server, which a report may give as a URL.
func nodeAddress(c yarn.ContainerReport) string {
	return strings.TrimPrefix(strings.TrimPrefix(c.NodeHTTP, "http://"), "https://")
}

// Container is the one that has written the log.
func (l LogURL) Container() (yarn.ContainerID, error) {
	return yarn.ParseContainerID(path.Base(path.Dir(path.Dir(string(l)))))
}

// nodeHTTPTimeout is how long a node's web server may send nothing before it counts as unreachable.
const nodeHTTPTimeout = 30 * time.Second

func newHTTPClient(web webclient.Settings) *http.Client {
	return &http.Client{Transport: web.Transport(&http.Transport{
		DialContext: (&net.Dialer{Timeout: nodeHTTPTimeout}).DialContext, ResponseHeaderTimeout: nodeHTTPTimeout,
		MaxIdleConns: 256, MaxIdleConnsPerHost: 16, IdleConnTimeout: nodeHTTPTimeout,
	})}
}

// CopyLog copies a log from an offset to its present end. If the node does not answer, or breaks its answer off, the
// error matches ErrUnreachable.
func (c *Client) CopyLog(ctx context.Context, to io.Writer, log LogURL, offset int64) error {
	return c.copyLog(ctx, to, log, offset, false)
}

// copyLog is CopyLog. With onlyLocal the node reads no aggregated file, and the error is a rolledError if it would have to.
func (c *Client) copyLog(ctx context.Context, to io.Writer, log LogURL, offset int64, onlyLocal bool) error {
	// A node cannot serve from an offset, only the last n bytes, and only its response tells whether those reach back to
	// the offset. If they do not, we ask again for more.
	const slack = 64 << 10
	last := int64(slack)
	if offset == 0 {
		last = math.MaxInt64
	}
	for {
		part, err := c.openLog(ctx, log, last, onlyLocal)
		if err != nil {
			return err
		}
		if part.start <= offset {
			return part.copy(to, offset)
		}
		part.Close()
		if part.localOffset > offset {
			return rolledError{part.localOffset}
		}
		last = 2*(part.end-offset) + slack
	}
}

// LogTail returns the end of a log, of at most the given size.
func (c *Client) LogTail(ctx context.Context, log LogURL, size int64) (string, error) {
	part, err := c.openLog(ctx, log, size, false)
	if err != nil {
		return "", err
	}
	var tail strings.Builder
	err = part.copy(&tail, part.start)
	return tail.String(), err
}

// LogSize returns the present size of a log, without reading it.
func (c *Client) LogSize(ctx context.Context, log LogURL) (int64, error) {
	part, err := c.openLog(ctx, log, 1, false)
	if err != nil {
		return 0, err
	}
	return part.end, part.copy(io.Discard, part.start)
}

// A logPart is a node's response, read up to the end of its header. What follows are the log's bytes from start to end.
type logPart struct {
	*bufio.Reader
	io.Closer
	log         LogURL
	start, end  int64
	localOffset int64 // below which the node has sent nothing
}

func (c *Client) openLog(ctx context.Context, log LogURL, last int64, onlyLocal bool) (*logPart, error) {
	query := url.Values{"user.name": {c.settings.User}}
	if last != math.MaxInt64 {
		query.Set("size", strconv.FormatInt(-last, 10))
	}
	if onlyLocal {
		query.Set(protocol.LocalLogsParameter, "true")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, string(log)+"?"+query.Encode(), nil)
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, Classify(err)
	}
	part := &logPart{Reader: bufio.NewReader(idleTimeoutBody{response.Body}), Closer: response.Body, log: log}
	switch response.StatusCode {
	case http.StatusOK:
		part.end, err = ReadLogHeader(part.Reader)
	case http.StatusNotFound:
		err = ErrNoLog
	case http.StatusServiceUnavailable:
		err = WithKind(errors.New(response.Status), ErrUnreachable)
	default:
		response.Body = idleTimeoutBody{response.Body}
		err = errors.New(webclient.Refusal(response))
	}
	if err != nil {
		part.Close()
		return nil, fmt.Errorf("%s: %w", log, err)
	}
	part.localOffset, _ = strconv.ParseInt(response.Header.Get(protocol.LocalOffsetHeader), 10, 64) // 0 unless the log rolls
	part.start = max(0, part.end-last, part.localOffset)
	return part, nil
}

// ReadLogHeader reads the lines that precede the contents, and returns the length of the whole log.
// Hadoop: LogToolUtils.formatContainerLogHeader.
func ReadLogHeader(r *bufio.Reader) (int64, error) {
	const maxLines = 20
	var length string
	for range maxLines {
		line, err := r.ReadSlice('\n')
		if errors.Is(err, ErrUnreachable) {
			return 0, err
		}
		if err != nil {
			break
		}
		switch name, value, _ := strings.Cut(strings.TrimSpace(string(line)), ":"); name {
		case "LogLength":
			length = value
		case "LogContents":
			n, err := strconv.ParseUint(length, 10, 60)
			return int64(n), err
		}
	}
	return 0, errors.New("the answer is not a container's log")
}

// copy sends the contents from an offset on, and closes the answer.
func (p *logPart) copy(to io.Writer, offset int64) error {
	defer p.Close()
	offset = min(offset, p.end)
	_, err := io.CopyN(io.Discard, p, offset-p.start)
	if err == nil {
		_, err = io.CopyN(to, p, p.end-offset)
	}
	if err == nil {
		err = p.readTrailer()
	}
	switch {
	case errors.Is(err, ErrUnreachable):
		return fmt.Errorf("%s: %w", p.log, err)
	case errors.Is(err, io.EOF):
		return fmt.Errorf("%s: the log was cut short while it was read", p.log)
	}
	return err
}

// readTrailer checks that the contents have ended where the header said. If a log shrinks while it is served, a part of
// the trailer takes their place. Past the trailer, the connection can be used again.
func (p *logPart) readTrailer() error {
	const trailer = "End of LogType:"
	next, err := p.Peek(len(trailer) + 1) // a log server puts a newline first
	if err != nil {
		return err
	}
	if !bytes.Contains(next, []byte(trailer)) {
		return io.EOF
	}
	_, _ = p.Discard(p.Size())
	return nil
}

// An idleTimeoutBody fails if the node stops sending. Time that the caller spends between two reads does not count.
type idleTimeoutBody struct{ io.ReadCloser }

func (b idleTimeoutBody) Read(p []byte) (int, error) {
	watch := time.AfterFunc(nodeHTTPTimeout, func() { b.Close() })
	n, err := b.ReadCloser.Read(p)
	timedOut := !watch.Stop()
	if timedOut {
		err = fmt.Errorf("the node has sent nothing for %v", nodeHTTPTimeout)
	}
	if err == nil || errors.Is(err, io.EOF) || errors.Is(err, context.Canceled) {
		return n, err
	}
	return n, WithKind(fmt.Errorf("the answer was cut short: %w", err), ErrUnreachable)
}
