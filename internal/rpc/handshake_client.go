package rpc

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"

	"heddle/internal/digestmd5"
	"heddle/internal/pb/ipcpb"
)

// handshake is the client's side of all that comes before the first call. Hadoop: Client.Connection and SaslRpcClient.
func (c *Client) handshake(conn net.Conn) error {
	user := &ipcpb.UserInformationProto{EffectiveUser: &c.config.User}
	if c.config.RealUser != "" {
		user.RealUser = &c.config.RealUser
	}
	lead := opening(authNone)
	if c.config.Token != nil {
		proved, unsent, err := negotiate(conn, c.config.Token())
		if err != nil {
			return err
		}
		lead = unsent
		if proved {
			user.Reset() // Java refuses a name that differs from the token's
		}
	}
	context := &ipcpb.IpcConnectionContextProto{UserInfo: user, Protocol: &c.config.Protocol}
	_, err := conn.Write(append(lead, endFrame(mustAppendMessage(beginRequest(nil, idContext, c.config.CallIDs.client), context))...))
	return err
}

func opening(auth byte) []byte { return append([]byte(magic), ipcVersion, 0, auth) }

// negotiate authenticates with the token if the server takes tokens, and otherwise falls back to SIMPLE. The frame that
// chooses SIMPLE gets no answer, so it is returned as unsent, to go out with the connection context.
func negotiate(conn net.Conn, token Token) (proved bool, unsent []byte, err error) {
	offer, err := exchangeSASL(conn, append(opening(authSASL), saslFrame(ipcpb.RpcSaslProto_NEGOTIATE, nil)...))
	if err != nil || offer.GetState() == ipcpb.RpcSaslProto_SUCCESS {
		return false, nil, err
	}
	var offered []string
	for _, auth := range offer.Auths {
		switch {
		case auth.GetMethod() == methodToken && auth.GetMechanism() == mechanismDigest:
			return true, nil, proveToken(conn, auth, token)
		case auth.GetMethod() == methodSimple:
			return false, saslFrame(ipcpb.RpcSaslProto_INITIATE, nil, auth), nil
		}
		offered = append(offered, auth.GetMethod()+"/"+auth.GetMechanism())
	}
	return false, nil, cannotAuthenticate(fmt.Errorf("the server offers %q, not TOKEN/DIGEST-MD5 or SIMPLE", offered))
}

func proveToken(conn net.Conn, auth *ipcpb.RpcSaslProto_SaslAuth, token Token) error {
	uri := auth.GetProtocol() + "/" + auth.GetServerId()
	response, want, err := digestmd5.Respond(auth.GetChallenge(), uri, rand.Text(), inBase64(token.Identifier), inBase64(token.Password))
	if _, ok := errors.AsType[*digestmd5.ProtectionError](err); ok {
		err = fmt.Errorf("%w, but only hadoop.rpc.protection=authentication is supported", err)
	}
	if err != nil {
		return cannotAuthenticate(err)
	}
	auth.Challenge = nil // a Java server compares the chosen method with its own list, which has no challenges
	outcome, err := exchangeSASL(conn, saslFrame(ipcpb.RpcSaslProto_INITIATE, response, auth))
	if err != nil {
		return err
	}
	if outcome.GetState() != ipcpb.RpcSaslProto_SUCCESS || string(outcome.GetToken()) != want {
		return cannotAuthenticate(errors.New("the server did not prove that it knows the token's password"))
	}
	return nil
}

// cannotAuthenticate makes an *Error of a failure on the client's side, so that callers do not retry it.
func cannotAuthenticate(cause error) error {
	return &Error{Class: ClassAccessControl, Message: truncateMessage("cannot authenticate: " + cause.Error())}
}

func saslFrame(state ipcpb.RpcSaslProto_SaslState, token []byte, auths ...*ipcpb.RpcSaslProto_SaslAuth) []byte {
	return endFrame(mustAppendMessage(beginRequest(nil, idSASL, ""), &ipcpb.RpcSaslProto{State: &state, Token: token, Auths: auths}))
}

func exchangeSASL(conn net.Conn, question []byte) (*ipcpb.RpcSaslProto, error) {
	if _, err := conn.Write(question); err != nil {
		return nil, err
	}
	r, err := readResponse(conn)
	if err != nil {
		return nil, err
	}
	if r.refusal != nil {
		return nil, r.refusal
	}
	var answer ipcpb.RpcSaslProto
	if err := readMessage(r.body, &answer); err != nil {
		return nil, fmt.Errorf("malformed SASL message: %w", err)
	}
	return &answer, nil
}

// readResponse reads one small frame, and not a byte more.
func readResponse(conn io.Reader) (response, error) {
	var prefix [lengthSize]byte
	if _, err := io.ReadFull(conn, prefix[:]); err != nil {
		return response{}, err
	}
	size, err := frameSize(prefix[:], maxHandshakeFrame)
	if err != nil {
		return response{}, err
	}
	frame := make([]byte, size)
	if _, err := io.ReadFull(conn, frame); err != nil {
		return response{}, err
	}
	return cutResponse(frame)
}
