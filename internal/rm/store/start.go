package store

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"heddle/internal/auth"
	"heddle/internal/pb/storepb"
	"heddle/internal/protocol/wire"
	"heddle/internal/record"
	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// start is the one transaction of Open: it raises the epoch and the cluster timestamp, and loads the state. If it fails, the
// file stays as it was found.
func (s *Store) start(t txn, fresh bool) (stored core.Stored, err error) {
	last := &storepb.Start{Epoch: -1}
	if fresh {
		err = create(t)
	} else {
		last, err = s.lastStart(t)
	}
	if err != nil {
		return stored, err
	}
	for _, k := range optional {
		if _, err := t.CreateBucketIfNotExists([]byte(k)); err != nil {
			return stored, err
		}
	}
	for _, k := range buckets {
		t.bucket(k) // a missing one is found now, not by the first write that needs it
	}
	stored.Epoch = last.Epoch + 1
	s.epoch = stored.Epoch
	stored.Cluster = max(time.Now().UnixMilli(), last.ClusterTimestamp+1)
	for _, rk := range startKeys {
		if err := t.put(rk, &storepb.Start{Epoch: stored.Epoch, ClusterTimestamp: stored.Cluster}); err != nil {
			return stored, err
		}
	}
	s.keys, err = s.loadKeys(t)
	if err != nil {
		return stored, err
	}
	s.delegations, err = s.loadDelegations(t)
	if err != nil {
		return stored, err
	}
	stored.Nodes, err = s.loadNodes(t)
	if err != nil {
		return stored, err
	}
	stored.Labelling, err = s.loadLabelling(t)
	if err != nil {
		return stored, err
	}
	stored.Attributes, err = s.loadAttributes(t)
	if err != nil {
		return stored, err
	}
	stored.Apps, err = s.loadApps(t)
	if err != nil {
		return stored, err
	}
	if err := s.startUsage(t, stored.Apps); err != nil {
		return stored, err
	}
	if err := s.askGuard(t, fresh, stored.Apps); err != nil {
		return stored, err
	}
	return stored, s.startSchedulerConf(t, fresh)
}

func create(t txn) error {
	if err := createBuckets(t); err != nil {
		return err
	}
	return errors.Join(t.put(amrmKeysKey, encodeKeys(auth.NewKeys())), startHistory(t))
}

func startHistory(t txn) error { return t.put(historySizeKey, &storepb.HistorySize{}) }

func createBuckets(t txn) error {
	for _, k := range buckets {
		if _, err := t.CreateBucket([]byte(k)); err != nil {
			return err
		}
	}
	return nil
}

// lastStart reads the record of the last start, before all else. Each start rewrites it,
// so its format is that of the file.
func (s *Store) lastStart(t txn) (last *storepb.Start, err error) {
	for _, rk := range startKeys {
		var start storepb.Start
		if cause := t.get(rk, &start); cause == nil {
			last = &start
		} else if err := s.setAside(t, rk, cause); err != nil {
			return nil, err
		}
	}
	if last == nil {
		return nil, fmt.Errorf("%w: neither copy of its epoch can be read", errDamaged)
	}
	if !s.db.headersIntact() {
		s.log.Error("one of the file's two headers is damaged, so its last commit may be lost", "file", s.path)
		last.Epoch++ // in case that commit was a start
	}
	return last, nil
}

func (s *Store) loadKeys(t txn) (auth.Keys, error) {
	var stored storepb.Keys
	cause := t.get(amrmKeysKey, &stored)
	if cause == nil {
		return decodeKeys(&stored), nil
	}
	if err := s.setAside(t, amrmKeysKey, fmt.Errorf("%w, so running ApplicationMasters will be refused", cause)); err != nil {
		return auth.Keys{}, err
	}
	keys := auth.NewKeys()
	return keys, t.put(amrmKeysKey, encodeKeys(keys))
}

// loadLabelling finds no record until the first label is added.
func (s *Store) loadLabelling(t txn) (yarn.Labelling, error) {
	var stored storepb.Labelling
	if cause := t.get(labelsKey, &stored); cause != nil && !errors.Is(cause, record.ErrMissing) {
		return yarn.Labelling{}, s.setAside(t, labelsKey, fmt.Errorf("%w, so labels must be added again", cause))
	}
	return decodeLabelling(&stored), nil
}

func (s *Store) loadNodes(t txn) (nodes []core.NodeRecord, err error) {
	for _, r := range t.all(kindNode) {
		var node storepb.KnownNode
		if cause := r.unseal(r.bytes, &node); cause == nil {
			nodes = append(nodes, s.decodeKnownNode(&node))
		} else if err := s.setAside(t, r.recordKey, cause); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(nodes, func(a, b core.NodeRecord) int { return a.ID.Compare(b.ID) })
	return nodes, nil
}

// A rawApp is the two records of a live application. One that is missing has no bytes.
type rawApp struct {
	submission, live rawRecord

	damaged recordKey // the one that could not be read, if there is a cause
	cause   error
}

func (t txn) rawApps() []rawApp {
	submissions := t.all(kindSubmission)
	live := t.all(kindLive)
	apps := make([]rawApp, len(submissions))
	byKey := make(map[string]int, len(submissions))
	for i, r := range submissions {
		apps[i] = rawApp{submission: r, live: rawRecord{recordKey: recordKey{kindLive, r.key}}}
		byKey[r.key] = i
	}
	for _, r := range live {
		if i, found := byKey[r.key]; found {
			apps[i].live = r
		} else {
			apps = append(apps, rawApp{submission: rawRecord{recordKey: recordKey{kindSubmission, r.key}}, live: r})
		}
	}
	return apps
}

// loadApps decodes on every CPU, since that is nearly all the time that a restart takes.
func (s *Store) loadApps(t txn) ([]core.StoredApp, error) {
	raw := t.rawApps()
	apps := make([]core.StoredApp, len(raw))
	var decoders errgroup.Group
	workers := runtime.GOMAXPROCS(0)
	for n := range workers {
		decoders.Go(func() error {
			return recoverDamage(func() error {
				for i := n * len(raw) / workers; i < (n+1)*len(raw)/workers; i++ {
					raw[i].damaged, raw[i].cause = s.loadApp(&raw[i], &apps[i])
				}
				return nil
			})
		})
	}
	if err := decoders.Wait(); err != nil {
		return nil, err
	}
	intact := apps[:0]
	for i, r := range raw {
		if r.cause == nil {
			intact = append(intact, apps[i])
			continue
		}
		// Neither record is of use without the other.
		err := errors.Join(s.setAside(t, r.damaged, r.cause), t.setAside(r.submission.recordKey), t.setAside(r.live.recordKey))
		if err != nil {
			return nil, err
		}
	}
	return intact, nil
}

func (s *Store) loadApp(r *rawApp, app *core.StoredApp) (damaged recordKey, err error) {
	var live storepb.LiveApp
	if err := r.live.unseal(r.live.bytes, &live); err != nil {
		return r.live.recordKey, err
	}
	app.AppRecord = s.decodeLive(r.live.app(), &live)

	submission := wire.Submission.New()
	if err := r.submission.unseal(r.submission.bytes, submission); err != nil {
		return r.submission.recordKey, err
	}
	var dropped []string
	app.Submission, dropped, err = s.decodeSubmission(submission)
	if dropped != nil {
		s.log.Warn("an ApplicationMaster asked for resource types that are no longer in yarn.resource-types, and goes without",
			"application", app.ID, "types", dropped)
	}
	return r.submission.recordKey, err
}
