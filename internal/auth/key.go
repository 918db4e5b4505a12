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

// keySize is more than Java's 8 bytes, which a brute-force search could find. Java takes a key of any length.
const keySize = 32

func newMasterKey(id int32) yarn.MasterKey {
	k := yarn.MasterKey{ID: id, Bytes: make([]byte, keySize)}
	rand.Read(k.Bytes)
	return k
}

// Password is the password of the token with this identifier, under a key's secret.
func Password(secret, identifier []byte) []byte {
	mac := hmac.New(sha1.New, secret)
	mac.Write(identifier)
	return mac.Sum(nil)
}

// NewSecret makes the secret of a key.
func NewSecret() []byte { return newMasterKey(0).Bytes }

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

func newKey(masterKey yarn.MasterKey) *key {
	if masterKey.IsZero() {
		return nil
	}
	k := &key{MasterKey: masterKey}
	k.signers.New = func() any { return &signer{mac: hmac.New(sha1.New, masterKey.Bytes)} }
	return k
}

// sign makes a token of the identifier that write appends. Its service is empty: clients fill that in themselves.
func (k *key) sign(kind string, write func([]byte) []byte) yarn.Token {
	s := k.signers.Get().(*signer)
	defer k.signers.Put(s)
	s.scratch = write(s.scratch[:0])
	_, token := s.finishToken(kind, append(make([]byte, 0, len(s.scratch)+sha1.Size), s.scratch...), 0)
	return token
}

// finishToken takes the bytes of buffer from start on as an identifier, and appends its password. The token points into
// the buffer.
func (s *signer) finishToken(kind string, buffer []byte, start int) ([]byte, yarn.Token) {
	end := len(buffer)
	buffer = s.sum(buffer, buffer[start:])
	return buffer, yarn.Token{Identifier: buffer[start:end:end], Password: slices.Clip(buffer[end:]), Kind: kind}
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

// findKey finds the key that a token names.
func findKey(kind string, id int32, keys ...*key) (*key, error) {
	for _, k := range keys {
		if k != nil && k.ID == id {
			return k, nil
		}
	}
	return nil, yarn.ErrInvalidToken.Errorf(
		"the %s is signed with unknown key %d: it is too old, or from another ResourceManager", kind, id)
}
