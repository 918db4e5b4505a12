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

// registrationWait bounds how long a caller waits for a registration under way.
const registrationWait = 5 * time.Second

// tokenVerifier is what the ResourceManager has given the node to check tokens with.
type tokenVerifier struct {
	nmTokenKeys, containerTokenKeys auth.NodeKeys
	rmIdentifier                    atomic.Pointer[int64]         // nil before the first registration
	registration                    atomic.Pointer[chan struct{}] // closed when the latest registration has ended

	journal *journal.Journal
	mu      sync.Mutex // keeps stored in step with the keys
	stored  nodepb.Keys
}

// beginRegistration makes callers wait until done is called. A ResourceManager may start an AM here the moment that it
// has registered the node, and that call can overtake the answer which holds the keys.
func (t *tokenVerifier) beginRegistration() (done func()) {
	ended := make(chan struct{})
	t.registration.Store(&ended)
	return func() { close(ended) }
}

// awaitReady is awaitWelcome for a call that starts or resizes containers, which a restart must find.
func (t *tokenVerifier) awaitReady() (rmIdentifier int64, err error) {
	if err := t.checkJournal(); err != nil {
		return 0, err
	}
	return t.awaitRegistration()
}

// checkJournal writes what is queued. If it cannot, its error tells an AM to try again.
func (t *tokenVerifier) checkJournal() error {
	if err := t.journal.Check(); err != nil {
		return yarn.ErrNodeNotReady.Errorf("this node cannot write its state: %v", err)
	}
	return nil
}

// awaitRegistration returns the identifier of the ResourceManager whose tokens are good.
func (t *tokenVerifier) awaitRegistration() (rmIdentifier int64, err error) {
	if pending := t.registration.Load(); pending != nil {
		select {
		case <-*pending:
		case <-time.After(registrationWait):
		}
	}
	if id := t.rmIdentifier.Load(); id != nil {
		return *id, nil
	}
	return 0, yarn.ErrNodeNotReady.Errorf("this node has not yet registered with its ResourceManager")
}

func (t *tokenVerifier) applyRegistration(w yarn.RegisterNodeManagerResponse) {
	t.setKeys(w.ContainerTokenKey, w.NMTokenKey)
	t.rmIdentifier.Store(&w.RMIdentifier)
}

// applyHeartbeatResponse takes the next keys, if a reply has them, and lets go of those that only ended applications needed.
func (t *tokenVerifier) applyHeartbeatResponse(reply yarn.NodeHeartbeatResponse) {
	t.setKeys(reply.ContainerTokenKey, reply.NMTokenKey)
	for _, app := range reply.ApplicationsToCleanup {
		t.nmTokenKeys.Release(app)
	}
}

func (t *tokenVerifier) keyIDs() (container, node int32) {
	return t.containerTokenKeys.ID(), t.nmTokenKeys.ID()
}

// nmTokenAuthenticator admits the holders of NM tokens for one node.
func (t *tokenVerifier) nmTokenAuthenticator(node yarn.NodeID) rpc.Authenticator {
	return func(identifier []byte) (rpc.Identity, error) {
		id, password, err := t.nmTokenKeys.NMTokenPassword(identifier)
		if err != nil { // its key may be on the way
			if _, err := t.awaitRegistration(); err != nil {
				// Clients try again after this class, as they would not after an invalid token.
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
