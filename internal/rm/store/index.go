package store

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"iter"
	"slices"
	"strings"

	bolt "go.etcd.io/bbolt"

	"heddle/internal/pb/storepb"
	"heddle/internal/record"
	"heddle/internal/yarn"
)

// Ended applications have two indexes, which are keys without values:
//
//	by-term  a term, then the application's key; for listing
//	by-end   the time of its end, then the application's key; for pruning
//
// A key whose record has been set aside may remain, and is passed over.

// An indexTerm is one value to search by, such as a tag or a user, hashed so that keys are short.
// A collision only costs a needless candidate.
type indexTerm [8]byte

func newTerm(field, value string) indexTerm {
	sum := sha256.Sum256([]byte(field + "=" + value))
	return indexTerm(sum[:len(indexTerm{})])
}

func tagTerm(tag string) indexTerm        { return newTerm("tag", tag) }
func userTerm(user string) indexTerm      { return newTerm("user", user) }
func stateTerm(s yarn.AppState) indexTerm { return newTerm("state", s.String()) }

// typeTerm is the same for all texts that strings.EqualFold takes for equal.
func typeTerm(appType string) indexTerm {
	return newTerm("type", strings.ToLower(strings.ToUpper(appType)))
}

func termsOf[T any](values []T, termOf func(T) indexTerm) (terms []indexTerm) {
	for _, value := range values {
		terms = append(terms, termOf(value))
	}
	return terms
}

const endTimeSize = 8

// indexEntries are the keys that lead to the record at rk. The first is the one in by-end.
func indexEntries(rk recordKey, app *storepb.EndedApp) []recordKey {
	entries := []recordKey{{bucketByEnd, string(appendOrdered(nil, app.Finished)) + rk.key}}
	terms := append(termsOf(app.Tags, tagTerm), userTerm(app.User), stateTerm(yarn.AppState(app.State)), typeTerm(app.Type))
	for _, t := range terms {
		entries = append(entries, recordKey{bucketByTerm, string(t[:]) + rk.key})
	}
	return entries
}

// A query selects the applications that have at least one term from each of its groups.
type query [][]indexTerm

var endStates = []yarn.AppState{yarn.AppFinished, yarn.AppFailed, yarn.AppKilled}

func newQuery(f yarn.AppFilter) query {
	unwanted := func(state yarn.AppState) bool { return !slices.Contains(f.States, state) }
	states := slices.DeleteFunc(slices.Clone(endStates), unwanted)
	if len(states) == len(endStates) { // which rules out nothing
		states = nil
	}
	q := query{termsOf(f.Tags, tagTerm), termsOf(f.Users, userTerm), termsOf(states, stateTerm), termsOf(f.Types, typeTerm)}
	return slices.DeleteFunc(q, func(group []indexTerm) bool { return len(group) == 0 })
}

// aboveAll sorts after every application's key.
var aboveAll = bytes.Repeat([]byte{0xff}, appKeySize+1)

// records yields the keys below limit that the query selects, highest first, and their records. A record may be nil.
func (q query) records(t txn, limit []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, sealed []byte) bool) {
		ended := t.bucket(kindEnded)
		if len(q) > 0 {
			for key := q.before(t, limit); key != nil && yield(key, ended.Get(key)); {
				key = q.before(t, key)
			}
			return
		}
		c := ended.Cursor()
		key := lastBefore(c, nil, limit)
		for sealed := ended.Get(key); key != nil && yield(key, sealed); {
			above := key
			key, sealed = c.Prev()
			checkOrder(key, above)
		}
	}
}

// before finds the key of the newest application below limit that the query selects, or nil. It is a leapfrog
// join: each group in rotation skips down to its next application until all agree, so the rarest one sets the cost.
func (q query) before(t txn, limit []byte) []byte {
	index := t.bucket(bucketByTerm).Cursor()
	var candidate []byte
	for i, agreed := 0, 0; agreed < len(q); i, agreed = (i+1)%len(q), agreed+1 {
		var newest []byte
		for _, term := range q[i] {
			if key := lastBefore(index, term[:], limit); bytes.Compare(key, newest) > 0 {
				newest = key
			}
		}
		if newest == nil {
			return nil
		}
		if !bytes.Equal(newest, candidate) {
			candidate = newest
			agreed = 0
			limit = slices.Concat(newest, []byte{0})
		}
	}
	return candidate
}

// lastBefore finds the greatest key that is prefix followed by a suffix below limit, and returns the suffix.
func lastBefore(c *bolt.Cursor, prefix, limit []byte) []byte {
	key, _ := c.Seek(slices.Concat(prefix, limit))
	if key == nil {
		key, _ = c.Last()
	} else {
		key, _ = c.Prev()
	}
	rest, found := bytes.CutPrefix(key, prefix)
	if !found {
		return nil
	}
	checkOrder(rest, limit)
	return rest
}

func checkOrder(key, above []byte) {
	if bytes.Compare(key, above) >= 0 {
		panic("its keys are out of order") // for recoverDamage; a listing would never end
	}
}

// storedIndexEntries gives the index entries of a stored application. It sets a damaged one aside, and gives none.
func (s *Store) storedIndexEntries(t txn, rk recordKey) ([]recordKey, error) {
	var app storepb.EndedApp
	switch cause := t.get(rk, &app); {
	case errors.Is(cause, record.ErrMissing):
		return nil, nil
	case cause != nil:
		if _, logged := s.damagedEnded.Load(rk); !logged {
			s.logDamage(rk, cause)
		}
		return nil, t.setAside(rk)
	}
	return indexEntries(rk, &app), nil
}

// reindex removes and then adds index entries, and keeps the count of those in by-end.
func (s *Store) reindex(t txn, remove, add []recordKey) error {
	if len(remove) == 0 && len(add) == 0 {
		return nil
	}
	size, cause := t.historySize()
	if cause != nil {
		if err := s.setAside(t, historySizeKey, cause); err != nil {
			return err
		}
	}
	for _, entry := range remove {
		if entry.kind == bucketByEnd && t.raw(entry) != nil {
			size--
		}
		if err := t.delete(entry); err != nil {
			return err
		}
	}
	slices.SortFunc(add, func(a, b recordKey) int { return cmp.Compare(a.key, b.key) })
	for _, entry := range add {
		if entry.kind == bucketByEnd && t.raw(entry) == nil {
			size++
		}
		if err := t.bucket(entry.kind).Put([]byte(entry.key), []byte{}); err != nil {
			return err
		}
	}
	return t.put(historySizeKey, &storepb.HistorySize{Applications: size})
}

// historySize counts the keys in by-end. If its record is damaged it counts them the slow way, and says why.
func (t txn) historySize() (size int64, damage error) {
	var stored storepb.HistorySize
	if err := t.get(historySizeKey, &stored); err != nil {
		return int64(len(t.all(bucketByEnd))), err
	}
	return stored.Applications, nil
}
