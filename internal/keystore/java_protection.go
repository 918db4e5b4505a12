package keystore

import (
	"bytes"
	"crypto"
	"crypto/cipher"
	"crypto/des"
	"crypto/md5"
	"crypto/sha1"
	"crypto/subtle"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"slices"

	"heddle/internal/bigendian"
)

// The object identifiers of the JDK's own two ciphers for a key.
const (
	jksProtection   = "1.3.6.1.4.1.42.2.17.1.1"
	jceksProtection = "1.3.6.1.4.1.42.2.19.1" // PBEWithMD5AndTripleDES
)

// maxIterations is Java's own limit.
const maxIterations = 5_000_000

// recoverKey decrypts an EncryptedPrivateKeyInfo.
func recoverKey(protected []byte, password string) (crypto.PrivateKey, error) {
	var info struct {
		Algorithm pkix.AlgorithmIdentifier
		Data      []byte
	}
	_, err := asn1.Unmarshal(protected, &info)
	var plain []byte
	switch algorithm := info.Algorithm.Algorithm.String(); {
	case err != nil:
		err = errDamaged
	case algorithm == jksProtection:
		plain, err = decryptJKS(info.Data, utf16Bytes(password))
	case algorithm == jceksProtection:
		plain, err = decryptPBE(info.Data, info.Algorithm.Parameters.FullBytes, password)
	default:
		err = fmt.Errorf("its key is encrypted with an unknown algorithm, %s", algorithm)
	}
	if err != nil {
		return nil, err
	}
	return x509.ParsePKCS8PrivateKey(plain)
}

// decryptJKS takes a salt, the key XORed with a chain of SHA-1 digests, and a digest of the plain key.
func decryptJKS(data, password []byte) ([]byte, error) {
	if len(data) < 2*sha1.Size {
		return nil, errDamaged
	}
	pad := data[:sha1.Size]
	plain := slices.Clone(data[sha1.Size : len(data)-sha1.Size])
	for block := range slices.Chunk(plain, sha1.Size) {
		pad = sha1Of(password, pad)
		subtle.XORBytes(block, block, pad)
	}
	if !bytes.HasSuffix(data, sha1Of(password, plain)) {
		return nil, ErrKeyPassword
	}
	return plain, nil
}

// decryptPBE is PBEWithMD5AndTripleDES. Each half of the salt is hashed into half of the key and IV.
func decryptPBE(data, encodedParameters []byte, password string) ([]byte, error) {
	var parameters struct {
		Salt       []byte
		Iterations int
	}
	_, err := asn1.Unmarshal(encodedParameters, &parameters)
	badParameters := err != nil || len(parameters.Salt) != 8 || parameters.Iterations < 1 || parameters.Iterations > maxIterations
	if badParameters || len(data) == 0 || len(data)%des.BlockSize != 0 {
		return nil, errDamaged
	}
	var derived []byte
	for half := range slices.Chunk(parameters.Salt, 4) {
		digest := md5.Sum(slices.Concat(half, []byte(password)))
		input := slices.Concat(digest[:], []byte(password))
		for range parameters.Iterations - 1 {
			digest = md5.Sum(input)
			copy(input, digest[:])
		}
		derived = append(derived, digest[:]...)
	}
	block, err := des.NewTripleDESCipher(derived[:24])
	if err != nil {
		return nil, err
	}
	plain := make([]byte, len(data))
	cipher.NewCBCDecrypter(block, derived[24:]).CryptBlocks(plain, data)
	padding := plain[len(plain)-1]
	plain, padded := bytes.CutSuffix(plain, bytes.Repeat([]byte{padding}, int(padding)))
	if !padded || padding == 0 {
		return nil, ErrKeyPassword
	}
	return plain, nil
}

// unseal decrypts a SealedObject that holds a SecretKeySpec.
func unseal(sealed javaObject, password string) (string, error) {
	plain, err := decryptPBE(sealed["encryptedContent"], sealed["encodedParams"], password)
	if err != nil {
		return "", err
	}
	d := &decoder{bigendian.Reader{Rest: plain}}
	key, found := d.javaObject()["key"]
	if d.Failed || !found {
		return "", errDamaged
	}
	return string(key), nil
}
