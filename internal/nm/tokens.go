package nm

import (
	"sync"
	"sync/atomic"
	"time"

	"heddle/internal/auth"
	"heddle/internal/nm/journal"
	"heddle/internal/pb/nodepb"
	"heddle/internal/protocol/wire"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

// registrationWait bounds how long a call waits for a registration that is under way.
const registrationWait = 5 * time.Second

// A tokenVerifier holds what the node needs to verify tokens: two sets of master keys, and the identifier of the
// ResourceManager that it is registered with. The keys come with the registration response, and new ones with heartbeat
// responses. It is safe for concurrent use. Hadoop: NMTokenSecretManagerInNM and NMContainerTokenSecretManager.
//
// An NM token authenticates a connection, and names an application attempt and a node. A container token authorizes
// one start or resize. The password of each is an HMAC of its identifier under a master key, so the node can compute it
// without asking the ResourceManager.
type tokenVerifier struct {
	nmTokenKeys        auth.NodeKeys
	containerTokenKeys auth.NodeKeys
	rmIdentifier       atomic.Pointer[int64]         // nil before the first registration
	registration       atomic.Pointer[chan struct{}] // closed when the latest registration call has ended

	journal *journal.Journal // nil without recovery
	mu      sync.Mutex       // keeps stored in step with the two sets of keys
	stored  nodepb.Keys
}

// nmTokenAuthenticator verifies NM tokens, for the RPC server of one node's container port.
//
// A client opens each connection with SASL DIGEST-MD5, and sends its token's identifier but never its password. The
// authenticator computes the password from the identifier and the master key that this names: the current key, the
// previous one, or the one retained for the attempt. It also checks that the token is for this node. Package rpc then
// accepts the connection only if the client's digest proves that it has the same password, and passes the identifier to
// each call, where authorize uses it. Hadoop: NMTokenSecretManagerInNM.retrievePassword.
func (t *tokenVerifier) nmTokenAuthenticator(node yarn.NodeID) rpc.Authenticator {
	return func(identifier []byte) (rpc.Identity, error) {
		id, password, err := t.nmTokenKeys.NMTokenPassword(identifier)
		if err != nil { // the key may be in a registration response that is on its way
			if _, err := t.awaitRegistration(); err != nil {
				// Clients try again after this class of exception, but not after an invalid token.
				return rpc.Identity{}, &rpc.Error{Class: wire.ExceptionClass(err), Message: err.Error()}
			}
			id, password, err = t.nmTokenKeys.NMTokenPassword(identifier)
		}
		if err == nil && id.Node != node {
			err = yarn.ErrInvalidToken.Errorf("the NM token is for node %.300s, and this is %s", id.Node, node)
		}
		return rpc.Identity{Password: password, User: id.Attempt.String(), Parsed: id}, err
	}
}

// beginRegistration makes awaitRegistration wait until done is called. A ResourceManager may launch an AM here the moment
// that it has registered the node, and that call can arrive before the registration response, which has the keys.
func (t *tokenVerifier) beginRegistration() (done func()) {
	ended := make(chan struct{})
	t.registration.Store(&ended)
	return func() { close(ended) }
}

// awaitRegistration returns the identifier of the ResourceManager whose container tokens are good. If the node has never
// registered, its error makes the caller try again.
func (t *tokenVerifier) awaitRegistration() (rmIdentifier int64, err error) {
	if ended := t.registration.Load(); ended != nil {
		select {
		case <-*ended:
		case <-time.After(registrationWait):
		}
	}
	if id := t.rmIdentifier.Load(); id != nil {
		return *id, nil
	}
	return 0, yarn.ErrNodeNotReady.Errorf("this node has not yet registered with its ResourceManager")
}

// applyRegistration takes the master keys and the ResourceManager's identifier from a registration response.
func (t *tokenVerifier) applyRegistration(response yarn.RegisterNodeManagerResponse) {
	t.setKeys(response.ContainerTokenKey, response.NMTokenKey)
	t.rmIdentifier.Store(&response.RMIdentifier)
}

// applyHeartbeatResponse takes new master keys, if the response has any, and drops the NM token keys that were retained
// for applications that have finished. Hadoop: NodeStatusUpdaterImpl.updateMasterKeys and NMTokenSecretManagerInNM.appFinished.
func (t *tokenVerifier) applyHeartbeatResponse(response yarn.NodeHeartbeatResponse) {
	t.setKeys(response.ContainerTokenKey, response.NMTokenKey)
	for _, app := range response.ApplicationsToCleanup {
		t.nmTokenKeys.Release(app)
	}
}

// keyIDs names the latest master keys. A heartbeat carries them, so that the ResourceManager sends only newer ones.
func (t *tokenVerifier) keyIDs() (containerToken, nmToken int32) {
	return t.containerTokenKeys.ID(), t.nmTokenKeys.ID()
}
