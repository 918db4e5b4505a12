package auth

import (
	"bytes"
	"crypto/hmac"
	"maps"
	"sync"

	"heddle/internal/yarn"
)

// NodeKeys checks tokens for a node, which keeps one for NM tokens and one for container tokens. A key reaches the
// nodes well before anything is signed with it, so the one before it is good too. The zero value has no key yet, and
// refuses every token. It is safe for concurrent use.
type NodeKeys struct {
	mu                sync.Mutex
	current, previous *key
	retained          map[yarn.AttemptID]*key
}

// Set takes a key from the ResourceManager. No key, or the current one again, changes nothing.
func (n *NodeKeys) Set(masterKey yarn.MasterKey) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if masterKey.IsZero() || n.current != nil && n.current.ID == masterKey.ID && bytes.Equal(n.current.Bytes, masterKey.Bytes) {
		return
	}
	n.current, n.previous = newKey(masterKey), n.current
}

// ID is that of the last key set, for heartbeats to report. It is 0 before the first.
func (n *NodeKeys) ID() int32 {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.current == nil {
		return 0
	}
	return n.current.ID
}

// Retain keeps an attempt's proved NM token good until Release, however often the key rolls. Call it when the attempt
// starts a container: it gets a newer token only with another grant here, yet must be able to stop what it started.
// Hadoop: NMTokenSecretManagerInNM.appAttemptStartContainer.
func (n *NodeKeys) Retain(id NMTokenIdentifier) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if k, err := findKey(NMTokenKind, id.KeyID, n.current, n.previous); err == nil {
		if n.retained == nil {
			n.retained = map[yarn.AttemptID]*key{}
		}
		n.retained[id.Attempt] = k
	}
}

// Release forgets the keys retained for an application that has ended.
func (n *NodeKeys) Release(app yarn.AppID) {
	n.mu.Lock()
	defer n.mu.Unlock()
	maps.DeleteFunc(n.retained, func(attempt yarn.AttemptID, _ *key) bool { return attempt.App == app })
}

// NMTokenPassword reads the identifier of an NM token, and gives the password that its holder has yet to prove.
func (n *NodeKeys) NMTokenPassword(identifier []byte) (NMTokenIdentifier, []byte, error) {
	id, err := parseNMToken(identifier)
	if err != nil {
		return NMTokenIdentifier{}, nil, err
	}
	n.mu.Lock()
	k, err := findKey(NMTokenKind, id.KeyID, n.current, n.previous, n.retained[id.Attempt])
	n.mu.Unlock()
	if err != nil {
		return NMTokenIdentifier{}, nil, err
	}
	return id, k.password(identifier), nil
}

// VerifyContainer reads a container token and checks its signature.
func (n *NodeKeys) VerifyContainer(token yarn.Token, types yarn.ResourceTypes) (ContainerTokenIdentifier, error) {
	id, err := ParseContainerToken(token.Identifier, types)
	if err != nil {
		return ContainerTokenIdentifier{}, err
	}
	n.mu.Lock()
	k, err := findKey(ContainerTokenKind, id.KeyID, n.current, n.previous)
	n.mu.Unlock()
	if err != nil {
		return ContainerTokenIdentifier{}, err
	}
	if !hmac.Equal(k.password(token.Identifier), token.Password) {
		return ContainerTokenIdentifier{}, yarn.ErrInvalidToken.Errorf(
			"the %s of %v has a wrong signature: it was altered, or issued by another cluster", ContainerTokenKind, id.ID)
	}
	return id, nil
}
