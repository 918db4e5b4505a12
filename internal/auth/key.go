package auth

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha1" //nolint:gosec // Hadoop's SecretManager signs with HMAC-SHA1
	"encoding/binary"
	"hash"
	"slices"
	"sync"

	"heddle/internal/yarn"
)

// keySize is more than Java's 8 bytes, which are few enough to search. Java takes a key of any length.
const keySize = 32

func newMasterKey(id int32) yarn.MasterKey {
	k := yarn.MasterKey{ID: id, Bytes: make([]byte, keySize)}
	rand.Read(k.Bytes)
	return k
}

// randomKeyID keeps a ResourceManager that starts afresh from reusing an id that nodes still remember.
func randomKeyID() int32 {
	var id [4]byte
	rand.Read(id[:])
	return int32(binary.BigEndian.Uint32(id[:]))
}

// A key is a master key ready for use. Nil stands for no key.
type key struct {
	yarn.MasterKey
	signers sync.Pool // setting up an HMAC costs more than signing with it
}

type signer struct {
	mac     hash.Hash
	scratch []byte
}

func newKey(am yarn.MasterKey) *key {
	if am.IsZero() {
		return nil
	}
	k := &key{MasterKey: am}
	k.signers.New = func() any { return &signer{mac: hmac.New(sha1.New, am.Bytes)} }
	return k
}

// sign makes a token of the identifier that write appends. Its service is empty: clients fill that in themselves.
func (k *key) sign(kind string, write func([]byte) []byte) yarn.Token {
	s := k.signers.Get().(*signer)
	defer k.signers.Put(s)
	s.scratch = write(s.scratch[:0])
	_, token := s.seal(kind, append(make([]byte, 0, len(s.scratch)+sha1.Size), s.scratch...), 0)
	return token
}

// seal appends the password of the identifier that sheet holds from start on. The token points into the sheet.
func (s *signer) seal(kind string, sheet []byte, start int) ([]byte, yarn.Token) {
	end := len(sheet)
	sheet = s.sum(sheet, sheet[start:])
	return sheet, yarn.Token{Identifier: sheet[start:end:end], Password: slices.Clip(sheet[end:]), Kind: kind}
}

func (k *key) password(identifier []byte) []byte {
	s := k.signers.Get().(*signer)
	defer k.signers.Put(s)
	return s.sum(nil, identifier)
}

func (s *signer) sum(b, identifier []byte) []byte {
	s.mac.Reset()
	s.mac.Write(identifier)
	return s.mac.Sum(b)
}

// pick finds the key that a token names.
func pick(kind string, id int32, keys ...*key) (*key, error) {
	for _, k := range keys {
		if k != nil && k.ID == id {
			return k, nil
		}
	}
	return nil, yarn.ErrInvalidToken.Errorf(
		"the %s is signed with unknown key %d: it is too old, or from another ResourceManager", kind, id)
}
