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

// Ring signs for the ResourceManager, which keeps one for each kind of token. It is safe for concurrent use.
type Ring struct {
	state atomic.Pointer[ringState]
}

type ringState struct {
	keys          Keys
	current, next *key
}

// NewRing starts from NewKeys, or from keys that were stored. There must be a current one.
func NewRing(keys Keys) *Ring {
	r := new(Ring)
	r.Set(keys)
	return r
}

// Set replaces the keys. There must be a current one.
func (r *Ring) Set(keys Keys) {
	r.state.Store(&ringState{keys, newKey(keys.Current), newKey(keys.Next)})
}

// Keys gives the keys, to store or to send to nodes. Their bytes must not be changed.
func (r *Ring) Keys() Keys { return r.state.Load().keys }

// MasterToken lets an attempt call the ResourceManager. During a roll it is signed with the next key, so that it
// outlives the activation: nobody else has to learn that key first. Hadoop: AMRMTokenSecretManager.getMasterKey.
func (r *Ring) MasterToken(attempt yarn.AttemptID) yarn.Token {
	s := r.state.Load()
	k := cmp.Or(s.next, s.current)
	return k.sign(MasterKind, MasterIdentifier{attempt, k.ID}.append)
}

// MasterPassword reads the identifier of a MasterToken, and gives the password that its holder has yet to prove.
func (r *Ring) MasterPassword(identifier []byte) (MasterIdentifier, []byte, error) {
	id, err := parseMaster(identifier)
	if err != nil {
		return MasterIdentifier{}, nil, err
	}
	s := r.state.Load()
	k, err := pick(MasterKind, id.KeyID, s.current, s.next)
	if err != nil {
		return MasterIdentifier{}, nil, err
	}
	return id, k.password(identifier), nil
}

// NodeToken lets an attempt, of an application that user submitted, call one node.
func (r *Ring) NodeToken(attempt yarn.AttemptID, node yarn.NodeID, user string) yarn.Token {
	k := r.state.Load().current
	return k.sign(NodeKind, NodeIdentifier{attempt, node, user, k.ID}.append)
}

// ContainerToken lets its holder start one container. The ring fills in KeyID.
func (r *Ring) ContainerToken(id ContainerIdentifier, types yarn.ResourceTypes) yarn.Token {
	k := r.state.Load().current
	id.KeyID = k.ID
	return k.sign(ContainerKind, func(b []byte) []byte { return id.append(b, types) })
}

// SignContainers gives each container the ContainerToken of shared.For it. Their bytes are appended to sheet.
func (r *Ring) SignContainers(sheet []byte, shared ContainerIdentifier, containers []yarn.Container, types yarn.ResourceTypes) []byte {
	k := r.state.Load().current
	s := k.signers.Get().(*signer)
	defer k.signers.Put(s)
	shared.KeyID = k.ID
	for i := range containers {
		c, start := &containers[i], len(sheet)
		if i == 0 || !sameTerms(c, &containers[i-1]) {
			id := shared.For(c)
			s.scratch = id.appendTerms(s.scratch[:0], types)
		}
		sheet, c.Token = s.seal(ContainerKind, append(appendPlace(sheet, c.ID, c.Node), s.scratch...), start)
	}
	return sheet
}

// SignNodes gives each node its NodeToken. Their bytes are appended to sheet.
func (r *Ring) SignNodes(sheet []byte, attempt yarn.AttemptID, user string, nodes []yarn.NodeToken) []byte {
	k := r.state.Load().current
	s := k.signers.Get().(*signer)
	defer k.signers.Put(s)
	for i := range nodes {
		sheet, nodes[i].Token = s.seal(NodeKind, NodeIdentifier{attempt, nodes[i].Node, user, k.ID}.append(sheet), len(sheet))
	}
	return sheet
}
