package auth

import (
	"cmp"
	"sync/atomic"

	"heddle/internal/yarn"
)

// Keys is the state of a Ring, as a plain value: roll it, store it, and only then Set it.
type Keys struct {
	Current yarn.MasterKey
	Next    yarn.MasterKey // zero except between Roll and Activate, while it is being announced
}

// NewKeys makes a first key.
func NewKeys() Keys { return Keys{Current: newMasterKey(randomKeyID())} }

// Roll adds a next key. One that is already there stays, since tokens may have been signed with it.
func (k Keys) Roll() Keys {
	if k.Next.IsZero() {
		k.Next = newMasterKey(k.Current.ID + 1)
	}
	return k
}

// Activate puts the next key, if there is one, in the place of the current one.
func (k Keys) Activate() Keys {
	if k.Next.IsZero() {
		return k
	}
	return Keys{Current: k.Next}
}

// SecretManager signs for the ResourceManager, which keeps one for each kind of token. It is safe for concurrent use.
type SecretManager struct {
	state atomic.Pointer[keyState]
}

type keyState struct {
	keys          Keys
	current, next *key
}

// NewSecretManager starts from NewKeys, or from keys that were stored. There must be a current one.
func NewSecretManager(keys Keys) *SecretManager {
	m := new(SecretManager)
	m.Set(keys)
	return m
}

// Set replaces the keys. There must be a current one.
func (m *SecretManager) Set(keys Keys) {
	m.state.Store(&keyState{keys, newKey(keys.Current), newKey(keys.Next)})
}

// Keys gives the keys, to store or to send to nodes. Their bytes must not be changed.
func (m *SecretManager) Keys() Keys { return m.state.Load().keys }

// AMRMToken lets an attempt call the ResourceManager. During a roll it is signed with the next key, so that it
// outlives the activation: nobody else has to learn that key first. Hadoop: AMRMTokenSecretManager.getMasterKey.
func (m *SecretManager) AMRMToken(attempt yarn.AttemptID) yarn.Token {
	s := m.state.Load()
	k := cmp.Or(s.next, s.current)
	return k.sign(AMRMTokenKind, AMRMTokenIdentifier{attempt, k.ID}.append)
}

// AMRMTokenPassword reads the identifier of a MasterToken, and gives the password that its holder has yet to prove.
func (m *SecretManager) AMRMTokenPassword(identifier []byte) (AMRMTokenIdentifier, []byte, error) {
	id, err := parseAMRMToken(identifier)
	if err != nil {
		return AMRMTokenIdentifier{}, nil, err
	}
	s := m.state.Load()
	k, err := findKey(AMRMTokenKind, id.KeyID, s.current, s.next)
	if err != nil {
		return AMRMTokenIdentifier{}, nil, err
	}
	return id, k.password(identifier), nil
}

// NMToken lets an attempt, of an application that user submitted, call one node.
func (m *SecretManager) NMToken(attempt yarn.AttemptID, node yarn.NodeID, user string) yarn.Token {
	k := m.state.Load().current
	return k.sign(NMTokenKind, NMTokenIdentifier{attempt, node, user, k.ID}.append)
}

// ContainerToken lets its holder start one container. The ring fills in KeyID.
func (m *SecretManager) ContainerToken(id ContainerTokenIdentifier, types yarn.ResourceTypes) yarn.Token {
	k := m.state.Load().current
	id.KeyID = k.ID
	return k.sign(ContainerTokenKind, func(b []byte) []byte { return id.append(b, types) })
}

// SignContainerTokens gives each container the ContainerToken of shared.For it. Their bytes are appended to sheet.
func (m *SecretManager) SignContainerTokens(buffer []byte, shared ContainerTokenIdentifier, containers []yarn.Container, types yarn.ResourceTypes) []byte {
	k := m.state.Load().current
	s := k.signers.Get().(*signer)
	defer k.signers.Put(s)
	shared.KeyID = k.ID
	for i := range containers {
		c, start := &containers[i], len(buffer)
		if i == 0 || !sameCommonFields(c, &containers[i-1]) {
			id := shared.For(c)
			s.scratch = id.appendCommonFields(s.scratch[:0], types)
		}
		buffer, c.Token = s.finishToken(ContainerTokenKind, append(appendIDAndNode(buffer, c.ID, c.Node), s.scratch...), start)
	}
	return buffer
}

// SignNMTokens gives each node its NodeToken. Their bytes are appended to sheet.
func (m *SecretManager) SignNMTokens(buffer []byte, attempt yarn.AttemptID, user string, nodes []yarn.NMToken) []byte {
	k := m.state.Load().current
	s := k.signers.Get().(*signer)
	defer k.signers.Put(s)
	for i := range nodes {
		buffer, nodes[i].Token = s.finishToken(NMTokenKind, NMTokenIdentifier{attempt, nodes[i].Node, user, k.ID}.append(buffer), len(buffer))
	}
	return buffer
}
