package auth

import (
	"cmp"
	"sync/atomic"

	"heddle/internal/yarn"
)

// Keys is the master keys of a SecretManager, as a plain value. To change them, call Roll or Activate, store the result
// if need be, and only then Set it.
type Keys struct {
	Current yarn.MasterKey
	Next    yarn.MasterKey // zero except between Roll and Activate, while nodes or AMs learn of it
}

// NewKeys makes a first key.
func NewKeys() Keys { return Keys{Current: newMasterKey(randomKeyID())} }

// Roll adds a next key. One that is already there stays, since tokens may have been signed with it. Hadoop:
// rollMasterKey.
func (k Keys) Roll() Keys {
	if k.Next.IsZero() {
		k.Next = newMasterKey(k.Current.ID + 1)
	}
	return k
}

// Activate makes the next key, if there is one, the current one. Hadoop: activateNextMasterKey.
func (k Keys) Activate() Keys {
	if k.Next.IsZero() {
		return k
	}
	return Keys{Current: k.Next}
}

// SecretManager signs tokens for the ResourceManager, which has one for each kind of token. It is safe for concurrent
// use. Hadoop: AMRMTokenSecretManager, NMTokenSecretManagerInRM and RMContainerTokenSecretManager.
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

// AMRMToken signs the token with which an attempt calls the ResourceManager. During a roll it uses the next key, so
// that the token outlives the activation. It can, because no other daemon has to learn that key first. Hadoop:
// AMRMTokenSecretManager.getMasterKey.
func (m *SecretManager) AMRMToken(attempt yarn.AttemptID) yarn.Token {
	s := m.state.Load()
	k := cmp.Or(s.next, s.current)
	return k.sign(AMRMTokenKind, AMRMTokenIdentifier{attempt, k.ID}.append)
}

// AMRMTokenPassword parses the identifier of an AMRM token, and computes the password that the client must prove it
// knows. Hadoop: AMRMTokenSecretManager.retrievePassword.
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

// NMToken signs the token with which an attempt calls one node. user is who submitted the application. It uses the
// current key even during a roll, since the node may not have the next one yet. Hadoop:
// BaseNMTokenSecretManager.createNMToken.
func (m *SecretManager) NMToken(attempt yarn.AttemptID, node yarn.NodeID, user string) yarn.Token {
	k := m.state.Load().current
	return k.sign(NMTokenKind, NMTokenIdentifier{attempt, node, user, k.ID}.append)
}

// ContainerToken signs the token that lets its holder start one container. It sets KeyID to that of the current key.
// Hadoop: RMContainerTokenSecretManager.createContainerToken.
func (m *SecretManager) ContainerToken(id ContainerTokenIdentifier, types yarn.ResourceTypes) yarn.Token {
	k := m.state.Load().current
	id.KeyID = k.ID
	return k.sign(ContainerTokenKind, func(b []byte) []byte { return id.append(b, types) })
}

// SignContainerTokens sets the Token of each container c to the ContainerToken of shared.For(c). The tokens' bytes are
// appended to buffer, so that a whole allocate response needs no allocation for them.
func (m *SecretManager) SignContainerTokens(
	buffer []byte, shared ContainerTokenIdentifier, containers []yarn.Container, types yarn.ResourceTypes,
) []byte {
	k := m.state.Load().current
	s := k.signers.Get().(*signer)
	defer k.signers.Put(s)
	shared.KeyID = k.ID
	for i := range containers {
		c := &containers[i]
		start := len(buffer)
		if i == 0 || !sameCommonFields(c, &containers[i-1]) {
			id := shared.For(c)
			s.scratch = id.appendCommonFields(s.scratch[:0], types)
		}
		buffer = appendIDAndNode(buffer, c.ID, c.Node)
		buffer = append(buffer, s.scratch...)
		buffer, c.Token = s.finishToken(ContainerTokenKind, buffer, start)
	}
	return buffer
}

// SignNMTokens sets the Token of each entry to the NMToken for its node. The tokens' bytes are appended to buffer.
func (m *SecretManager) SignNMTokens(buffer []byte, attempt yarn.AttemptID, user string, nodes []yarn.NMToken) []byte {
	k := m.state.Load().current
	s := k.signers.Get().(*signer)
	defer k.signers.Put(s)
	for i := range nodes {
		start := len(buffer)
		buffer = NMTokenIdentifier{attempt, nodes[i].Node, user, k.ID}.append(buffer)
		buffer, nodes[i].Token = s.finishToken(NMTokenKind, buffer, start)
	}
	return buffer
}
