package hdfs

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"heddle/internal/pb/hdfspb"
	"heddle/internal/pb/ipcpb"
)

// A connection to a DataNode opens with the protocol's version, an operation and its request. Hadoop: DataTransferProtocol.
const (
	transferVersion = 28

	opWriteBlock    = 80
	opReadBlock     = 81
	opTransferBlock = 86
)

// maxResponse bounds a DataNode's answer, in bytes.
const maxResponse = 1 << 20

type dataNode = hdfspb.DatanodeInfoProto

// addressOf is where the client reaches one of a DataNode's ports.
func (c *Client) addressOf(node *dataNode, port uint32) string {
	host := node.GetId().GetIpAddr()
	if c.settings.byHostname {
		host = node.GetId().GetHostName()
	}
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}

func (c *Client) transferAddress(node *dataNode) string {
	return c.addressOf(node, node.GetId().GetXferPort())
}

// blame puts a DataNode's address before its error.
func (c *Client) blame(node *dataNode, err error) error {
	return fmt.Errorf("DataNode %s: %w", c.transferAddress(node), err)
}

// A dataConn is a connection to a DataNode. Each read and write has a full timeout, so a transfer may take any time but
// not stall. One goroutine may read while another writes.
type dataConn struct {
	socket       net.Conn
	in           *bufio.Reader
	readTimeout  time.Duration
	writeTimeout time.Duration
	stopWatching func() bool
}

// dialDataNode returns a connection that is closed when ctx ends.
func (c *Client) dialDataNode(ctx context.Context, node *dataNode, readTimeout, writeTimeout time.Duration) (*dataConn, error) {
	dialCtx, cancel := context.WithTimeout(ctx, c.settings.socketTimeout)
	defer cancel()
	socket, err := c.dial(dialCtx, "tcp", c.transferAddress(node))
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, timeoutError(c.settings.socketTimeout)
	}
	if err != nil {
		return nil, describeSocketError(err, c.settings.socketTimeout)
	}
	conn := &dataConn{socket: socket, readTimeout: readTimeout, writeTimeout: writeTimeout}
	conn.in = bufio.NewReader(conn)
	conn.stopWatching = context.AfterFunc(ctx, func() { _ = socket.Close() })
	return conn, nil
}

func (c *dataConn) close() {
	c.stopWatching()
	_ = c.socket.Close()
}

// Read is for c.in alone.
func (c *dataConn) Read(p []byte) (int, error) {
	_ = c.socket.SetReadDeadline(time.Now().Add(c.readTimeout)) // a broken socket fails the read itself
	n, err := c.socket.Read(p)
	return n, describeSocketError(err, c.readTimeout)
}

func (c *dataConn) Write(p []byte) (int, error) {
	_ = c.socket.SetWriteDeadline(time.Now().Add(c.writeTimeout)) // as in Read
	n, err := c.socket.Write(p)
	return n, describeSocketError(err, c.writeTimeout)
}

// A timeoutError is a DataNode's silence.
type timeoutError time.Duration

func (e timeoutError) Error() string { return fmt.Sprintf("no answer within %v", time.Duration(e)) }

func isTimeout(err error) bool {
	_, ok := errors.AsType[timeoutError](err)
	return ok
}

// errHungUp takes the place of io.EOF, which a caller would take for the end of the file.
var errHungUp = errors.New("it closed the connection")

func describeSocketError(err error, timeout time.Duration) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return timeoutError(timeout)
	}
	if errors.Is(err, io.EOF) {
		return errHungUp
	}
	if opErr, ok := errors.AsType[*net.OpError](err); ok {
		return opErr.Err // blame gives the address
	}
	return err
}

// request starts an operation. The response may come with a statusError.
func (c *dataConn) request(op byte, request proto.Message) (*hdfspb.BlockOpResponseProto, error) {
	encoded, err := proto.Marshal(request)
	if err != nil {
		return nil, err
	}
	opening := binary.AppendUvarint([]byte{0, transferVersion, op}, uint64(len(encoded)))
	if _, err := c.Write(append(opening, encoded...)); err != nil {
		return nil, err
	}
	response := new(hdfspb.BlockOpResponseProto)
	if err := c.readMessage(response); err != nil {
		return nil, err
	}
	if response.GetStatus() != hdfspb.Status_SUCCESS {
		return response, statusError{response.GetStatus(), firstLine(response.GetMessage())}
	}
	return response, nil
}

func (c *dataConn) readMessage(message proto.Message) error {
	return protodelim.UnmarshalOptions{MaxSize: maxResponse}.UnmarshalFrom(c.in, message)
}

// A statusError is a DataNode's refusal, or its report of a failure.
type statusError struct {
	status  hdfspb.Status
	message string
}

func (e statusError) Error() string {
	if e.message == "" {
		return "status " + e.status.String()
	}
	return fmt.Sprintf("status %v: %.300s", e.status, e.message)
}

func operationHeader(block *hdfspb.ExtendedBlockProto, token *ipcpb.TokenProto, clientName string) *hdfspb.ClientOperationHeaderProto {
	return &hdfspb.ClientOperationHeaderProto{BaseHeader: &hdfspb.BaseHeaderProto{Block: block, Token: token}, ClientName: &clientName}
}

// newClientName is what a DataNode logs, and what a NameNode grants a lease to.
func newClientName() string { return "DFSClient_heddle_" + rand.Text() }

// blockName is as Hadoop logs it.
func blockName(block *hdfspb.ExtendedBlockProto) string {
	return fmt.Sprint("blk_", int64(block.GetBlockId()))
}

// joinFailures is errors.Join on one line. Its result matches none of them: a DataNode's errors say nothing of the file.
func joinFailures(failures []error) error {
	var texts []string
	for _, failure := range failures {
		texts = append(texts, failure.Error())
	}
	return errors.New(strings.Join(texts, "; "))
}
