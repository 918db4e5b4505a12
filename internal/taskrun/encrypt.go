package taskrun

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"io"
)

// The list of inputs is encrypted because, on file://, it must be readable by all: a NodeManager reads it as its own user,
// whom the client does not know. The key is used for that one file, and travels in the AM's environment.

func newKey() []byte {
	key := make([]byte, 32)
	rand.Read(key)
	return key
}

func (s jobSpec) keyStream() cipher.Stream {
	block, err := aes.NewCipher(s.InputsKey)
	if err != nil {
		panic(err) // only a key's length can be wrong
	}
	return cipher.NewCTR(block, make([]byte, aes.BlockSize))
}

func (s jobSpec) encrypt(to io.Writer) io.Writer { return cipher.StreamWriter{S: s.keyStream(), W: to} }

func (s jobSpec) decrypt(from io.Reader) io.Reader {
	return cipher.StreamReader{S: s.keyStream(), R: from}
}
