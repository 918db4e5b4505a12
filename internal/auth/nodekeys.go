package auth

import (
	"bytes"
	"crypto/hmac"
	"maps"
	"sync"

	"heddle/internal/yarn"
)

// NodeKeys holds the master keys with which a NodeManager verifies tokens. A node has one for NM tokens and one for
// container tokens. It accepts the previous key as well as the current one, because a new key reaches the nodes well
// before the ResourceManager signs with it. The zero value has no key yet, and refuses every token. It is safe for
// concurrent use. Hadoop: NMTokenSecretManagerInNM and NMContainerTokenSecretManager.
type NodeKeys struct {
	mu               sync.Mutex
	newest, previous *key
	retained         map[yarn.AttemptID]*key
}

// Set takes a key from the response to a registration or a heartbeat. No key, or the newest one again, changes nothing.
func (n *NodeKeys) Set(masterKey yarn.MasterKey) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if masterKey.IsZero() || n.newest != nil && n.newest.ID == masterKey.ID && bytes.Equal(n.newest.Bytes, masterKey.Bytes) {
		return
	}
	n.previous = n.newest
	n.newest = newKey(masterKey)
}

// ID is that of the last key set, for heartbeats to report. It is 0 before the first.
func (n *NodeKeys) ID() int32 {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.newest == nil {
		return 0
	}
	return n.newest.ID
}

// Retain keeps the key of an attempt's verified NM token until Release or a later Retain, however often the keys roll.
// Call it when the attempt starts a container. The attempt gets a newer token only with another container on this node,
// yet must be able to stop the one that it started. Hadoop: NMTokenSecretManagerInNM.appAttemptStartContainer.
func (n *NodeKeys) Retain(id NMTokenIdentifier) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if k, err := findKey(NMTokenKind, id.KeyID, n.newest, n.previous); err == nil {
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

// NMTokenPassword is the node's half of verifying an NM token. It parses the identifier, finds the key that it names,
// and computes the password. The RPC server then makes the client prove that it knows that password. Hadoop:
// NMTokenSecretManagerInNM.retrievePassword.
func (n *NodeKeys) NMTokenPassword(identifier []byte) (NMTokenIdentifier, []byte, error) {
	id, err := parseNMToken(identifier)
	if err != nil {
		return NMTokenIdentifier{}, nil, err
	}
	n.mu.Lock()
	k, err := findKey(NMTokenKind, id.KeyID, n.newest, n.previous, n.retained[id.Attempt])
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
	k, err := findKey(ContainerTokenKind, id.KeyID, n.newest, n.previous)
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
