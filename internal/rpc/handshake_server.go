package rpc

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"heddle/internal/digestmd5"
	"heddle/internal/pb/ipcpb"
)

// maxUserName bounds the names that a client claims, which end up in reports, tokens and paths.
const maxUserName = 255

// The names by which SASL negotiation knows the two kinds of authentication.
const (
	methodSimple    = "SIMPLE"
	methodToken     = "TOKEN"
	mechanismDigest = "DIGEST-MD5"
)

// digestURI is the protocol and the server id of our offer, as a client names them in its DIGEST-MD5 response.
const digestURI = "/" + digestmd5.Realm

// inBase64 makes a DIGEST-MD5 user name of a token's identifier, and a password of its password.
func inBase64(b []byte) string { return base64.StdEncoding.EncodeToString(b) }

// A stage is the message that a serverHandshake expects next.
type stage uint8

const (
	stageOpening stage = iota
	stageNegotiate
	stageInitiate
	stageContext
	stageDone
)

// A serverHandshake is the server's side of all that comes before the first call. Its stage only advances, and it has a
// fresh nonce, so a recorded SASL response is of no use on this connection or any other. Hadoop: Server.Connection and
// SaslRpcServer.
type serverHandshake struct {
	server  *Server
	stage   stage
	opening []byte
	nonce   string
	caller  Caller
}

var errHTTP = errors.New("an HTTP request came to an RPC port")

var httpVerbs = []string{"GET ", "HEAD", "POST", "PUT ", "DELE", "OPTI", "PATC"}

func httpAnswer(name string) []byte {
	body := "This is " + name + ". It speaks Hadoop RPC, not HTTP; the web pages and the REST API are on another port.\n"
	return fmt.Appendf(nil, "HTTP/1.1 404 Not Found\r\nContent-Type: text/plain; charset=utf-8\r\n"+
		"Content-Length: %d\r\nConnection: close\r\n\r\n%s", len(body), body)
}

// open takes what belongs to the connection's opening off the front of chunk.
func (h *serverHandshake) open(chunk []byte) (rest []byte, err error) {
	if h.stage != stageOpening {
		return chunk, nil
	}
	n := min(len(chunk), openingSize-len(h.opening))
	h.opening = append(h.opening, chunk[:n]...)
	if len(h.opening) < openingSize {
		return nil, nil
	}
	start := string(h.opening[:len(magic)])
	version := h.opening[len(magic)]
	auth := h.opening[openingSize-1]
	switch {
	case slices.Contains(httpVerbs, start):
		return nil, errHTTP
	case start != magic:
		return nil, errorf(classServer, fatalHeader, "the connection opens with %q, but this port speaks Hadoop RPC", start)
	case version != ipcVersion:
		return nil, errorf(classVersionMismatch, fatalVersion,
			"the client speaks IPC version %d, and the server version %d; use a client of Hadoop 3", version, ipcVersion)
	case auth == authSASL:
		h.stage = stageNegotiate
		return chunk[n:], nil
	case auth == authNone:
		return chunk[n:], h.useSimple()
	}
	return nil, errorf(classServer, fatalHeader, "unknown authentication protocol %d", int8(auth))
}

func (h *serverHandshake) useSimple() error {
	if h.server.config.RequireToken {
		// Operators search for the first words, which are those of Hadoop's Server.
		return errorf(ClassAccessControl, fatalUnauthorized,
			"SIMPLE authentication is not enabled: %s needs a token", h.server.config.Name)
	}
	h.stage = stageContext
	return nil
}

// step takes one frame, and gives the frame that answers it, if any does.
func (h *serverHandshake) step(id int32, body []byte) (reply []byte, err error) {
	switch {
	case id == idPing:
		return nil, nil
	case id == idContext && h.stage == stageContext:
		return nil, h.readContext(body)
	case id != idSASL || h.stage == stageContext:
		return nil, unexpectedFrame(id)
	}
	var message ipcpb.RpcSaslProto
	if err := readMessage(body, &message); err != nil {
		return nil, errorf(classServer, fatalUndecodable, "malformed SASL message: %v", err)
	}
	answer, err := h.authenticate(&message)
	if answer == nil || err != nil {
		return nil, err
	}
	return endFrame(mustAppendMessage(beginSuccess(nil, idSASL), answer)), nil
}

func unexpectedFrame(id int32) error {
	switch {
	case id >= 0:
		return errorf(classServer, fatalHeader, "call %d came before the connection context", id)
	case id == idContext:
		return errorf(classServer, fatalHeader, "the connection context must come once, after authentication")
	case id == idSASL:
		return errorf(classServer, fatalHeader, "a SASL message came after authentication was over")
	}
	return errorf(classServer, fatalHeader, "unknown call id %d", id)
}

func (h *serverHandshake) authenticate(m *ipcpb.RpcSaslProto) (*ipcpb.RpcSaslProto, error) {
	if h.stage == stageNegotiate && m.GetState() == ipcpb.RpcSaslProto_NEGOTIATE {
		return h.offer()
	}
	if h.stage != stageInitiate || m.GetState() != ipcpb.RpcSaslProto_INITIATE || len(m.Auths) != 1 {
		return nil, errorf(ClassAccessControl, fatalUnauthorized,
			"unexpected SASL %v; send NEGOTIATE, then INITIATE with one of the methods offered", m.GetState())
	}
	switch choice := m.Auths[0]; {
	case choice.GetMethod() == methodSimple:
		return nil, h.useSimple() // the client expects no answer
	case choice.GetMethod() != methodToken || choice.GetMechanism() != mechanismDigest:
		return nil, errorf(ClassAccessControl, fatalUnauthorized,
			"authentication by %.40q with %.40q was not offered", choice.GetMethod(), choice.GetMechanism())
	}
	proof, refusal := h.checkToken(m.GetToken())
	if refusal != nil {
		return nil, refusal
	}
	h.stage = stageContext
	return &ipcpb.RpcSaslProto{State: ipcpb.RpcSaslProto_SUCCESS.Enum(), Token: proof}, nil
}

// offer answers NEGOTIATE. Java starts with that whenever its user holds any token at all, so a server that takes none
// declares success at once, and the client goes on as SIMPLE.
func (h *serverHandshake) offer() (*ipcpb.RpcSaslProto, error) {
	if h.server.config.Tokens == nil {
		return &ipcpb.RpcSaslProto{State: ipcpb.RpcSaslProto_SUCCESS.Enum()}, h.useSimple()
	}
	h.stage = stageInitiate
	h.nonce = rand.Text()
	auths := []*ipcpb.RpcSaslProto_SaslAuth{{
		Method:    new(methodToken),
		Mechanism: new(mechanismDigest),
		Protocol:  new(""),
		ServerId:  new(digestmd5.Realm),
		Challenge: digestmd5.Challenge(h.nonce),
	}}
	if !h.server.config.RequireToken {
		auths = append(auths, &ipcpb.RpcSaslProto_SaslAuth{Method: new(methodSimple), Mechanism: new("")})
	}
	return &ipcpb.RpcSaslProto{State: ipcpb.RpcSaslProto_NEGOTIATE.Enum(), Auths: auths}, nil
}

// checkToken checks the client's proof that it knows a token's password, and returns the server's proof.
func (h *serverHandshake) checkToken(response []byte) (proof []byte, refusal *Error) {
	defer h.server.recoverPanic(&refusal, fatalUnauthorized)
	parsed, err := digestmd5.ParseResponse(response, h.nonce, digestURI)
	if err != nil {
		return nil, errorf(ClassAccessControl, fatalUnauthorized, "bad DIGEST-MD5 response: %v", err)
	}
	identifier, err := base64.StdEncoding.DecodeString(parsed.User)
	if err != nil || len(identifier) == 0 {
		return nil, errorf(ClassAccessControl, fatalUnauthorized,
			"bad DIGEST-MD5 response: its username is not a token identifier in base64")
	}
	identity, err := h.server.config.Tokens(identifier)
	if err != nil {
		return nil, exception(err, ClassInvalidToken, fatalUnauthorized)
	}
	proof, ok := parsed.Verify(inBase64(identity.Password))
	if !ok {
		return nil, errorf(ClassInvalidToken, fatalUnauthorized,
			"the token's password is wrong: it was altered, or issued by another cluster")
	}
	h.caller.User = identity.User
	h.caller.Identifier = identifier
	h.caller.Parsed = identity.Parsed
	return proof, nil
}

func (h *serverHandshake) readContext(body []byte) error {
	var context ipcpb.IpcConnectionContextProto
	if err := readMessage(body, &context); err != nil {
		return errorf(classServer, fatalUndecodable, "malformed connection context: %v", err)
	}
	if h.caller.Identifier == nil { // a token's holder cannot claim to be anyone else
		user := context.GetUserInfo().GetEffectiveUser()
		realUser := context.GetUserInfo().GetRealUser()
		if user == "" || max(len(user), len(realUser)) > maxUserName {
			return errorf(ClassAccessControl, fatalUnauthorized,
				"the connection context must name a user, in at most %d bytes", maxUserName)
		}
		h.caller.User = user
		h.caller.RealUser = realUser
	}
	h.stage = stageDone
	return nil
}
