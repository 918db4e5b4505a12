package keystore

import (
	"bytes"
	"crypto/sha1"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"unicode/utf16"

	"heddle/internal/bigendian"
)

// A JKS or JCEKS file has a magic number, a version, a count, that many entries, and a digest keyed with the password.
const (
	jksMagic   = "\xfe\xed\xfe\xed"
	jceksMagic = "\xce\xce\xce\xce"

	tagPrivateKey  = 1
	tagCertificate = 2
	tagSecret      = 3

	digestSalt = "Mighty Aphrodite"
)

var errDamaged = errors.New("it is cut short or damaged")

func isJava(data []byte) bool {
	return bytes.HasPrefix(data, []byte(jksMagic)) || bytes.HasPrefix(data, []byte(jceksMagic))
}

// An entry has one of the three tags.
type entry struct {
	tag          uint32
	alias        string
	protectedKey []byte
	certificates [][]byte
	sealed       javaObject
}

// A decoder reads what Java's DataOutput writes.
type decoder struct{ bigendian.Reader }

func (d *decoder) text() string { return string(d.Bytes(d.Number(2))) }

// parseJava checks the digest only if there is a password.
func parseJava(data []byte, password string) ([]entry, error) {
	d := &decoder{bigendian.Reader{Rest: data[len(jksMagic):]}}
	if d.Number(4) != 2 { // the version since Java 1.2
		return nil, errDamaged
	}
	var entries []entry
	for count := d.Number(4); count > 0 && !d.Failed; count-- {
		entries = append(entries, d.entry())
	}
	covered := data[:len(data)-len(d.Rest)]
	digest := d.Bytes(sha1.Size)
	switch {
	case d.Failed:
		return nil, errDamaged
	case password != "" && !bytes.Equal(digest, sha1Of(utf16Bytes(password), []byte(digestSalt), covered)):
		return nil, ErrPassword
	}
	return entries, nil
}

func (d *decoder) entry() entry {
	var e entry
	e.tag = d.Number(4)
	e.alias = d.text()
	d.Bytes(8) // its date
	certificates := uint32(0)
	switch e.tag {
	case tagPrivateKey:
		e.protectedKey = d.Blob()
		certificates = d.Number(4)
	case tagCertificate:
		certificates = 1
	case tagSecret:
		e.sealed = d.javaObject()
	default:
		d.Failed = true
	}
	for ; certificates > 0 && !d.Failed; certificates-- {
		d.text() // its type, X.509
		e.certificates = append(e.certificates, d.Blob())
	}
	return e
}

func javaKeys(data []byte, password, keyPassword string) (keys []tls.Certificate, err error) {
	entries, err := parseJava(data, password)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		if e.tag != tagPrivateKey {
			continue
		}
		pair, err := e.keyPair(keyPassword)
		if err != nil {
			return nil, fmt.Errorf("entry %.60q: %w", e.alias, err)
		}
		keys = append(keys, pair)
	}
	if len(keys) == 0 {
		return nil, ErrNoKey
	}
	return keys, nil
}

func (e entry) keyPair(password string) (tls.Certificate, error) {
	key, err := recoverKey(e.protectedKey, password)
	if err != nil {
		return tls.Certificate{}, err
	}
	chain, err := x509.ParseCertificates(bytes.Join(e.certificates, nil))
	if err != nil {
		return tls.Certificate{}, err
	}
	return withChain(key, chain)
}

// javaTrusted passes over a certificate that Go cannot parse, as a list of public authorities may have one.
func javaTrusted(data []byte, password string) (trusted []*x509.Certificate, err error) {
	entries, err := parseJava(data, password)
	for _, e := range entries {
		if len(e.certificates) == 0 {
			continue
		}
		if certificate, err := x509.ParseCertificate(e.certificates[0]); err == nil {
			trusted = append(trusted, certificate)
		}
	}
	return trusted, err
}

// Secret returns one entry of a JCEKS store, as `hadoop credential create` writes it.
func Secret(data []byte, password, alias string) (secret string, found bool, err error) {
	if !bytes.HasPrefix(data, []byte(jceksMagic)) {
		return "", false, errors.New("it is not in JCEKS format")
	}
	entries, err := parseJava(data, password)
	for _, e := range entries {
		if e.tag == tagSecret && strings.EqualFold(e.alias, alias) {
			secret, err = unseal(e.sealed, password)
			return secret, err == nil, err
		}
	}
	return "", false, err
}

func utf16Bytes(text string) (encoded []byte) {
	for _, unit := range utf16.Encode([]rune(text)) {
		encoded = binary.BigEndian.AppendUint16(encoded, unit)
	}
	return encoded
}

func sha1Of(parts ...[]byte) []byte {
	digest := sha1.Sum(bytes.Join(parts, nil))
	return digest[:]
}
