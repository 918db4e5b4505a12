package hadoopstore

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/internal/auth"
	"heddle/internal/pb/recoverypb"
	"heddle/internal/rm/core"
	"heddle/internal/rm/delegation"
	"heddle/internal/yarn"
)

// Rules are the settings of the ResourceManager that will use the state.
type Rules struct {
	Core     core.Settings
	Types    yarn.ResourceTypes
	Kerberos bool
	Now      time.Time
}

// State is the content of a store.
type State struct {
	Stamp       []byte
	Epoch       int64      // that Hadoop's next start would have; above that of every container
	Newest      yarn.AppID // the highest id, even if its record cannot be read
	Live        []core.StoredApp
	Ended       []*core.EndedApp
	AMRMKeys    auth.Keys        // zero if there are none
	Delegations delegation.State // without the tokens that have expired

	Faults []Fault // something that may be in use is left out
	Notes  []Fault // what is left out is of no more use, or of little
}

// A Fault names a record, and says why it is left out. It never quotes the record.
type Fault struct {
	Record string `json:"record"`
	Reason string `json:"reason"`

	App         yarn.AppID `json:"-"` // that is left out with it, and may be live
	MayHideApps bool       `json:"-"` // it is a part of the store that holds any number of records
}

func (s *State) fault(r record, cause error, loss string) {
	s.Faults = append(s.Faults, Fault{Record: r.place, Reason: fmt.Sprintf("%v, so %s", cause, loss)})
}

func (s *State) note(r record, cause error, loss string) {
	s.Notes = append(s.Notes, Fault{Record: r.place, Reason: fmt.Sprintf("%v, so %s", cause, loss)})
}

var (
	errMalformed = errors.New("it is cut short or garbled")
	errMissing   = errors.New("it is missing")
)

func (r record) unmarshal(into proto.Message) error {
	if r.err != nil {
		return r.err
	}
	if proto.Unmarshal(r.data, into) != nil {
		return errMalformed
	}
	return nil
}

// decode passes over the records that Heddle has no use for: reservations, and the web proxy's certificate authority.
func decode(records []record, rules Rules) (*State, error) {
	slices.SortFunc(records, func(a, b record) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.place, b.place)) })
	s := new(State)
	epoch := record{place: epochName, err: errMissing}
	amrmKeys := record{place: amrmKeysName, err: errMissing}
	var apps, delegations []record
	for _, r := range records {
		switch name := r.name; {
		case name == versionName:
			if err := checkVersion(r); err != nil {
				return nil, err
			}
		case name == epochName:
			epoch = r
		case name == amrmKeysName:
			amrmKeys = r
		case strings.HasPrefix(name, appPrefix), strings.HasPrefix(name, attemptPrefix):
			apps = append(apps, r)
		case name == sequenceName, strings.HasPrefix(name, keyPrefix), strings.HasPrefix(name, tokenPrefix):
			delegations = append(delegations, r)
		case name == "":
			s.fault(r, r.err, "the changes that it holds are lost")
			s.Faults[len(s.Faults)-1].MayHideApps = true
		}
	}
	s.addApps(apps, rules)
	s.addEpoch(epoch)
	s.addAMRMKeys(amrmKeys)
	s.addDelegations(delegations, rules)
	return s, nil
}

// checkVersion accepts what Hadoop 3.5 does: any minor version of 1.
func checkVersion(r record) error {
	var version recoverypb.VersionProto
	if r.unmarshal(&version) == nil && version.GetMajorVersion() > 1 {
		return fmt.Errorf("it has version %d.%d, and only version 1 is known; let its applications end before you switch",
			version.GetMajorVersion(), version.GetMinorVersion())
	}
	return nil
}

// maxEpoch is half of what a container's id can hold.
const maxEpoch = 1 << 22

// addEpoch follows addApps, which has raised the epoch above that of each AM's container.
func (s *State) addEpoch(r record) {
	var p recoverypb.EpochProto
	err := r.unmarshal(&p)
	if err == nil && (p.Epoch == nil || p.GetEpoch() < 0 || p.GetEpoch() > maxEpoch) {
		err = errMalformed
	}
	switch {
	case err == nil:
		s.Epoch = max(s.Epoch, p.GetEpoch())
	case len(s.Live) > 0:
		s.fault(r, err, "the epoch is taken from the containers of ApplicationMasters")
	}
}

// FirstEpoch is the epoch of Heddle's first start. Hadoop's store goes on counting from Epoch if the site goes back, so each
// of Hadoop's epochs is followed by a hundred of Heddle's. No container id is then given out twice, by either.
func (s *State) FirstEpoch() int64 {
	const gap = 100
	if first := max(s.Epoch, 1) * gap; first <= maxEpoch {
		return first
	}
	return s.Epoch + gap
}

func (s *State) addAMRMKeys(r record) {
	var p recoverypb.AMRMTokenSecretManagerStateProto
	err := r.unmarshal(&p)
	current := p.GetCurrentMasterKey()
	next := p.GetNextMasterKey()
	if err == nil && len(current.GetBytes()) == 0 {
		err = errors.New("it holds no key")
	}
	switch {
	case err == nil:
		s.AMRMKeys.Current = yarn.MasterKey{ID: current.GetKeyId(), Bytes: current.GetBytes()}
		s.AMRMKeys.Next = yarn.MasterKey{ID: next.GetKeyId(), Bytes: next.GetBytes()}
	case len(s.Live) > 0:
		s.fault(r, err, "running ApplicationMasters will be refused")
	}
}

// AMNodes are the nodes on which an AM should be running. Hadoop stores no others.
func (s *State) AMNodes() (nodes []core.NodeRecord) {
	for i := range s.Live {
		for _, t := range s.Live[i].Attempts {
			if t.State == yarn.AttemptRunning {
				nodes = append(nodes, core.NodeRecord{ID: t.AM.Node})
			}
		}
	}
	slices.SortFunc(nodes, func(a, b core.NodeRecord) int { return a.ID.Compare(b.ID) })
	return slices.CompactFunc(nodes, func(a, b core.NodeRecord) bool { return a.ID == b.ID })
}
