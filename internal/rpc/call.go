package rpc

import (
	"runtime/debug"

	"google.golang.org/protobuf/proto"
)

// A call is a request on its way to a worker. The buffer holds what follows the RPC header, and later the answer.
type call struct {
	conn   *serverConn
	id     int32
	buffer *buffer
}

func (c call) answer() {
	size := len(c.buffer.bytes)
	var frame []byte
	var rest *spool
	var refusal *Error
	if c.conn.awaitReader() {
		frame, rest, refusal = c.run()
	}
	c.conn.port.endCall(size)
	if refusal != nil {
		frame = failureFrame(c.buffer.bytes, c.id, refusal)
	}
	if rest == nil {
		c.conn.write(frame)
	} else {
		c.conn.writeSpooled(frame, rest)
	}
	c.buffer.bytes = frame
	c.buffer.release()
	c.conn.idleSweeps.Store(0)
	<-c.conn.inFlight
}

// run gives the frame of a successful answer, or else the refusal. If the frame is long, it gives only the start, and the rest in a spool.
func (c call) run() (frame []byte, rest *spool, refusal *Error) {
	port := c.conn.port
	defer port.recoverPanic(&refusal, detailApplication)
	h, request, refusal := port.findMethod(c.buffer.bytes, c.conn.protocol)
	if refusal != nil {
		port.config.Stats.invalid.Add(1)
		return nil, nil, refusal
	}
	timing := h.stats.begin()
	frame, rest, refusal = c.invoke(h.method, request)
	h.stats.end(timing)
	if refusal != nil && c.conn.ctx.Err() == nil { // otherwise the connection's end may be the cause, and nobody is answered
		h.stats.countError(refusal)
	}
	return frame, rest, refusal
}

// invoke recovers from a handler's panic by itself, so that run counts that call too.
func (c call) invoke(method Method, request []byte) (frame []byte, rest *spool, refusal *Error) {
	defer c.conn.port.recoverPanic(&refusal, detailApplication)
	reply, err := method(c.conn.callContext, request)
	if err != nil {
		return nil, nil, exception(err, classInternal, detailApplication)
	}
	if paged, ok := reply.(Paged); ok {
		return c.collectPages(paged)
	}
	frame, err = appendMessage(beginSuccess(c.buffer.bytes, c.id), reply)
	if err != nil {
		return nil, nil, errorf(classServer, detailBadReply, "cannot encode %s: %v", proto.MessageName(reply).Name(), err)
	}
	return endFrame(frame), nil, nil
}

// findMethod reads which method a call is for. If authorized is not empty, it must be one of that protocol's.
func (s *Server) findMethod(b []byte, authorized string) (h handler, request []byte, refusal *Error) {
	t, request, err := cutTarget(b)
	if err != nil {
		return h, nil, errorf(classBadRequest, detailApplication, "malformed request header: %v", err)
	}
	methods, ok := s.protocols[string(t.protocol)]
	if !ok {
		return h, nil, errorf(ClassNoSuchProtocol, detailNoSuchProtocol,
			"unknown protocol %.200q: this is %s; check the address", t.protocol, s.config.Name)
	}
	if authorized != "" && authorized != string(t.protocol) {
		return h, nil, errorf(ClassAuthorization, detailApplication,
			"this connection is authorized for %s; open another for %s", authorized, t.protocol)
	}
	if t.version != protocolVersion {
		return h, nil, errorf(classVersionMismatch, detailVersionMismatch,
			"the client speaks version %d of %s, and the server version %d", t.version, t.protocol, protocolVersion)
	}
	h, ok = methods[string(t.method)]
	if !ok {
		return h, nil, errorf(ClassNoSuchMethod, detailNoSuchMethod, "unknown method %.200q of %s", t.method, t.protocol)
	}
	return h, request, nil
}

// recoverPanic turns the panic of a handler or an Authenticator into a refusal. It must be deferred.
func (s *Server) recoverPanic(refusal **Error, detail errorDetail) {
	if cause := recover(); cause != nil {
		s.log.Error("a call panicked", "port", s.config.Name, "panic", cause, "stack", string(debug.Stack()))
		*refusal = errorf(classInternal, detail, "internal error: %v; the server's log has more", cause)
	}
}
