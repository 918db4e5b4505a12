package auth

import (
	"time"

	"heddle/internal/pb/field"
	"heddle/internal/yarn"
)

// DelegationTokenKind is the kind of the ResourceManager's delegation tokens.
const DelegationTokenKind = "RM_DELEGATION_TOKEN"

// DelegationTokenIdentifier is the content of a ResourceManager's delegation token. The timeline server's have the same.
// Hadoop: YARNDelegationTokenIdentifier.
type DelegationTokenIdentifier struct {
	Owner    string // a full name, such as ann@EXAMPLE.COM
	Renewer  string // a short name; empty if nobody may renew the token
	RealUser string // the full name of the proxy user who got the token for its owner, if one did
	Issued   time.Time
	MaxDate  time.Time // beyond which it cannot be renewed
	Sequence int32
	KeyID    int32
}

// Sign makes a token with an empty service. secret is that of the key which KeyID names.
func (id DelegationTokenIdentifier) Sign(secret []byte) yarn.Token {
	b := field.Text(nil, 1, id.Owner)
	if id.Renewer != "" {
		b = field.Text(b, 2, id.Renewer)
	}
	if id.RealUser != "" {
		b = field.Text(b, 3, id.RealUser)
	}
	b = field.Int(b, 4, id.Issued.UnixMilli())
	b = field.Int(b, 5, id.MaxDate.UnixMilli())
	b = field.Int(b, 6, id.Sequence)
	b = field.Int(b, 7, id.KeyID)
	return yarn.Token{Identifier: b, Password: Password(secret, b), Kind: DelegationTokenKind}
}

// ParseDelegationToken reads an identifier. It checks no signature.
func ParseDelegationToken(identifier []byte) (DelegationTokenIdentifier, error) {
	var id DelegationTokenIdentifier
	r := field.Read(identifier)
	for r.Next() {
		switch r.Tag {
		case 1<<3 | field.Nested:
			id.Owner = string(r.Bytes)
		case 2<<3 | field.Nested:
			id.Renewer = string(r.Bytes)
		case 3<<3 | field.Nested:
			id.RealUser = string(r.Bytes)
		case 4<<3 | field.Varint:
			id.Issued = time.UnixMilli(int64(r.Number))
		case 5<<3 | field.Varint:
			id.MaxDate = time.UnixMilli(int64(r.Number))
		case 6<<3 | field.Varint:
			id.Sequence = int32(r.Number)
		case 7<<3 | field.Varint:
			id.KeyID = int32(r.Number)
		}
	}
	switch {
	case r.Broken() || id.Owner == "":
		return DelegationTokenIdentifier{}, missingField(DelegationTokenKind, "owner")
	case id.Issued.IsZero() || id.MaxDate.IsZero():
		return DelegationTokenIdentifier{}, missingField(DelegationTokenKind, "dates")
	}
	return id, nil
}
