package nm

import (
	"slices"
	"strconv"

	"heddle/internal/auth"
	"heddle/internal/nm/journal"
	"heddle/internal/pb/nodepb"
	"heddle/internal/yarn"
)

// setKeys takes keys from the ResourceManager, and stores those that are now good.
func (t *tokenVerifier) setKeys(container, node yarn.MasterKey) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.containerTokenKeys.Set(container)
	t.nmTokenKeys.Set(node)
	if t.journal != nil {
		t.stored.Container, t.stored.Node = rollKeys(t.stored.Container, container), rollKeys(t.stored.Node, node)
		t.journal.Put(keysKey, &nodepb.Entry{Record: &nodepb.Entry_Keys{Keys: &t.stored}})
	}
}

// rollKeys keeps a new key and the one before it, as auth.NodeKeys does.
func rollKeys(keys []*nodepb.Key, next yarn.MasterKey) []*nodepb.Key {
	last := keys[max(0, len(keys)-1):]
	if next.IsZero() || len(last) == 1 && last[0].Id == next.ID && slices.Equal(last[0].Secret, next.Bytes) {
		return keys
	}
	return append(slices.Clone(last), &nodepb.Key{Id: next.ID, Secret: next.Bytes})
}

// retainNMToken keeps the NM token of an AM that has started a container good until its application ends.
func (t *tokenVerifier) retainNMToken(caller auth.NMTokenIdentifier) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.nmTokenKeys.Retain(caller)
	for _, key := range t.stored.Node {
		if key.Id == caller.KeyID {
			t.journal.Put(appGroupKey(caller.Attempt.App, strconv.Itoa(int(caller.Attempt.Number))), &nodepb.Entry{Record: &nodepb.Entry_AttemptKey{AttemptKey: key}})
		}
	}
}

// recoverTokenVerifier knows the keys of the node's last run. It does not know which ResourceManager is active, so nothing
// starts before a registration.
func recoverTokenVerifier(j *journal.Journal, records journal.Records) *tokenVerifier {
	t := &tokenVerifier{journal: j}
	for group, entries := range records {
		app, _ := yarn.ParseAppID(group) // only applications have such keys
		for name, entry := range entries {
			if key := entry.GetAttemptKey(); key != nil {
				number, _ := strconv.ParseInt(name, 10, 32)
				t.nmTokenKeys.Set(masterKey(key))
				t.nmTokenKeys.Retain(auth.NMTokenIdentifier{Attempt: yarn.AttemptID{App: app, Number: int32(number)}, KeyID: key.Id})
			}
		}
	}
	keys := records[keysKey.Group][keysKey.Name].GetKeys()
	t.stored.Container, t.stored.Node = keys.GetContainer(), keys.GetNode()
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
