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

// welcomePatience bounds how long a caller waits for a registration under way.
const welcomePatience = 5 * time.Second

// trust is what the ResourceManager has given the node to check tokens with.
type trust struct {
	nodeKeys, containerKeys auth.NodeKeys
	rmIdentifier            atomic.Pointer[int64]         // nil before the first registration
	pending                 atomic.Pointer[chan struct{}] // closed when the latest registration has ended

	journal *journal.Journal
	mu      sync.Mutex // keeps stored in step with the keys
	stored  nodepb.Keys
}

// registering makes callers wait until done is called. A ResourceManager may start an AM here the moment that it
// has registered the node, and that call can overtake the answer which holds the keys.
func (t *trust) registering() (done func()) {
	ended := make(chan struct{})
	t.pending.Store(&ended)
	return func() { close(ended) }
}

// ready is awaitWelcome for a call that starts or resizes containers, which a restart must find.
func (t *trust) ready() (rmIdentifier int64, err error) {
	if err := t.checkJournal(); err != nil {
		return 0, err
	}
	return t.awaitWelcome()
}

// checkJournal writes what is queued. If it cannot, its error tells an AM to try again.
func (t *trust) checkJournal() error {
	if err := t.journal.Check(); err != nil {
		return yarn.ErrNodeNotReady.Errorf("this node cannot write its state: %v", err)
	}
	return nil
}

// awaitWelcome returns the identifier of the ResourceManager whose tokens are good.
func (t *trust) awaitWelcome() (rmIdentifier int64, err error) {
	if pending := t.pending.Load(); pending != nil {
		select {
		case <-*pending:
		case <-time.After(welcomePatience):
		}
	}
	if id := t.rmIdentifier.Load(); id != nil {
		return *id, nil
	}
	return 0, yarn.ErrNodeNotReady.Errorf("this node has not yet registered with its ResourceManager")
}

func (t *trust) welcome(w yarn.RegisterNodeManagerResponse) {
	t.setKeys(w.ContainerTokenKey, w.NMTokenKey)
	t.rmIdentifier.Store(&w.RMIdentifier)
}

// roll takes the next keys, if a reply has them, and lets go of those that only ended applications needed.
func (t *trust) roll(reply yarn.NodeHeartbeatResponse) {
	t.setKeys(reply.ContainerTokenKey, reply.NMTokenKey)
	for _, app := range reply.ApplicationsToCleanup {
		t.nodeKeys.Release(app)
	}
}

func (t *trust) lastKeys() (container, node int32) { return t.containerKeys.ID(), t.nodeKeys.ID() }

// authenticator admits the holders of NM tokens for one node.
func (t *trust) authenticator(node yarn.NodeID) rpc.Authenticator {
	return func(identifier []byte) (rpc.Identity, error) {
		id, password, err := t.nodeKeys.NMTokenPassword(identifier)
		if err != nil { // its key may be on the way
			if _, err := t.awaitWelcome(); err != nil {
				// Clients try again after this class, as they would not after an invalid token.
				return rpc.Identity{}, &rpc.Error{Class: wire.ExceptionClass(err), Message: err.Error()}
			}
			id, password, err = t.nodeKeys.NMTokenPassword(identifier)
		}
		if err == nil && id.Node != node {
			err = yarn.ErrInvalidToken.Errorf("the NM token is for node %.300s, and this is %s", id.Node, node)
		}
		return rpc.Identity{Password: password, User: id.Attempt.String(), Parsed: id}, err
	}
}
