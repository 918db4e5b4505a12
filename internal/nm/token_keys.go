package nm

import (
	"slices"
	"strconv"

	"heddle/internal/auth"
	"heddle/internal/nm/journal"
	"heddle/internal/pb/nodepb"
	"heddle/internal/yarn"
)

// setKeys takes master keys from the ResourceManager, and journals the keys that are now valid. A zero key
// changes nothing.
func (t *tokenVerifier) setKeys(containerTokenKey, nmTokenKey yarn.MasterKey) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.containerTokenKeys.Set(containerTokenKey)
	t.nmTokenKeys.Set(nmTokenKey)
	if t.journal != nil {
		t.stored.Container = rollKeys(t.stored.Container, containerTokenKey)
		t.stored.Node = rollKeys(t.stored.Node, nmTokenKey)
		t.journal.Put(masterKeysKey, &nodepb.Entry{Record: &nodepb.Entry_Keys{Keys: &t.stored}})
	}
}

// rollKeys returns the stored keys after a roll: the previous key and the new one, which are those that auth.NodeKeys keeps.
func rollKeys(keys []*nodepb.Key, next yarn.MasterKey) []*nodepb.Key {
	last := keys[max(0, len(keys)-1):]
	if next.IsZero() || len(last) == 1 && last[0].Id == next.ID && slices.Equal(last[0].Secret, next.Bytes) {
		return keys
	}
	return append(slices.Clone(last), &nodepb.Key{Id: next.ID, Secret: next.Bytes})
}

// retainNMToken keeps the NM token of an attempt that has started a container good until its application finishes,
// however often the master key rolls, so that the attempt can always stop what it has started.
// Hadoop: NMTokenSecretManagerInNM.appAttemptStartContainer.
func (t *tokenVerifier) retainNMToken(caller auth.NMTokenIdentifier) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.nmTokenKeys.Retain(caller)
	for _, key := range t.stored.Node {
		if key.Id == caller.KeyID {
			name := strconv.Itoa(int(caller.Attempt.Number))
			t.journal.Put(appGroupKey(caller.Attempt.App, name), &nodepb.Entry{Record: &nodepb.Entry_AttemptKey{AttemptKey: key}})
		}
	}
}

// recoverTokenVerifier returns a verifier with the master keys of the node's last run, if it has any. AMs can then stop
// and query their containers at once. Nothing starts before a registration, which says which ResourceManager is active.
func recoverTokenVerifier(j *journal.Journal, records journal.Records) *tokenVerifier {
	t := &tokenVerifier{journal: j}
	for group, entries := range records {
		app, _ := yarn.ParseAppID(group) // only applications' groups hold attempt keys
		for name, entry := range entries {
			if key := entry.GetAttemptKey(); key != nil {
				number, _ := strconv.ParseInt(name, 10, 32)
				t.nmTokenKeys.Set(masterKey(key))
				t.nmTokenKeys.Retain(auth.NMTokenIdentifier{Attempt: yarn.AttemptID{App: app, Number: int32(number)}, KeyID: key.Id})
			}
		}
	}
	keys := records[masterKeysKey.Group][masterKeysKey.Name].GetKeys()
	t.stored.Container = keys.GetContainer()
	t.stored.Node = keys.GetNode()
	for _, key := range t.stored.Container {
		t.containerTokenKeys.Set(masterKey(key))
	}
	for _, key := range t.stored.Node {
		t.nmTokenKeys.Set(masterKey(key))
	}
	return t
}

func masterKey(key *nodepb.Key) yarn.MasterKey {
	return yarn.MasterKey{ID: key.GetId(), Bytes: key.GetSecret()}
}
