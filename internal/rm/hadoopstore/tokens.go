package hadoopstore

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	"heddle/internal/auth"
	"heddle/internal/pb/field"
	"heddle/internal/rm/delegation"
	"heddle/internal/yarn"
)

// addDelegations takes records in order of name, which has the keys before the tokens.
func (s *State) addDelegations(records []record, rules Rules) {
	d := &s.Delegations
	hasKey := map[int32]bool{}
	for _, r := range records {
		switch {
		case r.name == sequenceName:
			if len(r.data) == 4 { // else it is empty until the first token, and the tokens' own numbers serve
				d.Sequence = max(d.Sequence, int32(binary.BigEndian.Uint32(r.data)))
			}
		case strings.HasPrefix(r.name, keyPrefix):
			key, err := decodeKey(r)
			if err != nil {
				s.note(r, err, "any token that it has signed is left out, and named")
				continue
			}
			hasKey[key.ID] = true
			d.Keys = append(d.Keys, key)
			d.KeyID = max(d.KeyID, key.ID)
		default:
			s.addToken(r, hasKey, rules)
		}
	}
}

func (s *State) addToken(r record, hasKey map[int32]bool, rules Rules) {
	token, err := decodeToken(r)
	if err != nil {
		s.fault(r, err, "this delegation token will be refused")
		return
	}
	s.Delegations.Sequence = max(s.Delegations.Sequence, token.Sequence)
	token.Unauthenticated = !rules.Kerberos
	switch {
	case !rules.Now.Before(token.Expires):
	case !hasKey[token.KeyID]:
		s.fault(r, fmt.Errorf("its key %d is missing", token.KeyID), "this delegation token will be refused")
	default:
		s.Delegations.Tokens = append(s.Delegations.Tokens, token)
	}
}

// decodeKey reads a Writable. Hadoop: DelegationKey.readFields.
func decodeKey(r record) (delegation.Key, error) {
	const maxSecret = 1 << 20
	if r.err != nil {
		return delegation.Key{}, r.err
	}
	in := bytes.NewReader(r.data)
	id, idErr := auth.ReadVInt(in)
	expires, expiresErr := auth.ReadVInt(in)
	secret, secretErr := auth.ReadText(in, maxSecret)
	if cmp.Or(idErr, expiresErr, secretErr) != nil || in.Len() > 0 || len(secret) == 0 || id < 0 || id > math.MaxInt32 {
		return delegation.Key{}, errMalformed
	}
	return delegation.Key{ID: int32(id), Secret: secret, Expires: yarn.FromEpochMillis(expires)}, nil
}

// decodeToken reads an RMDelegationTokenIdentifierDataProto by hand, to keep the identifier's bytes as they were signed.
func decodeToken(r record) (token delegation.Record, err error) {
	if r.err != nil {
		return token, r.err
	}
	fields := field.Read(r.data)
	for fields.Next() {
		switch fields.Tag {
		case 1<<3 | field.Nested:
			token.Identifier = fields.Bytes
		case 2<<3 | field.Varint:
			token.Expires = yarn.FromEpochMillis(int64(fields.Number))
		}
	}
	token.DelegationTokenIdentifier, err = auth.ParseDelegationToken(token.Identifier)
	if err != nil || fields.Broken() || token.Expires.IsZero() {
		return delegation.Record{}, errMalformed
	}
	return token, nil
}
