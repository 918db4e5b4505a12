package spark

import "io"

// Authenticates reports whether a peer must prove an application's secret.
func (s Settings) Authenticates() bool { return s.authenticate }

// Refusal fails a peer's first request with the reason. Spark's clients always begin with an RPC.
func Refusal(request io.Reader, reason string) []byte {
	var start [lengthSize + 1 + 8]byte // the frame's length, its type and the request's id
	if _, err := io.ReadFull(request, start[:]); err != nil {
		return nil
	}
	d := &decoder{rest: start[lengthSize:]}
	if d.byte() != rpcRequest {
		return nil
	}
	failure := message{rpcFailure}.int64(d.int64()).text(reason)
	return append(message{}.int64(lengthSize+int64(len(failure))), failure...)
}
