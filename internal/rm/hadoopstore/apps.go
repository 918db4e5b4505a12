package hadoopstore

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"heddle/internal/pb/recoverypb"
	"heddle/internal/pb/yarnpb"
	"heddle/internal/protocol/wire"
	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// appRecords are those of one application.
type appRecords struct {
	app      record
	attempts map[int32]record
}

func (s *State) addApps(records []record, rules Rules) {
	byApp := map[yarn.AppID]*appRecords{}
	for _, r := range records {
		id, err := parseName(r.name)
		if err != nil {
			s.note(r, errors.New("its name is not an id"), "it is passed over")
			continue
		}
		if byApp[id.App] == nil {
			byApp[id.App] = &appRecords{app: record{place: id.App.String(), err: errMissing}, attempts: map[int32]record{}}
		}
		if strings.HasPrefix(r.name, appPrefix) {
			byApp[id.App].app = r
		} else {
			byApp[id.App].attempts[id.Number] = r
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(byApp), yarn.AppID.Compare) {
		s.Newest = id
		if at, err := s.addApp(id, byApp[id], rules); err != nil {
			s.fault(at, err, id.String()+" is left out, and is killed if it runs")
			s.Faults[len(s.Faults)-1].App = id
		}
	}
}

func parseName(name string) (id yarn.AttemptID, err error) {
	if strings.HasPrefix(name, attemptPrefix) {
		return yarn.ParseAttemptID(name)
	}
	id.App, err = yarn.ParseAppID(name)
	return id, err
}

func appID(p *yarnpb.ApplicationIdProto) yarn.AppID {
	return yarn.AppID{Cluster: p.GetClusterTimestamp(), Seq: p.GetId()}
}

var endStates = map[recoverypb.RMAppStateProto]yarn.AppState{
	recoverypb.RMAppStateProto_RMAPP_FINISHED: yarn.AppFinished,
	recoverypb.RMAppStateProto_RMAPP_FAILED:   yarn.AppFailed,
	recoverypb.RMAppStateProto_RMAPP_KILLED:   yarn.AppKilled,
}

// A storedApp is an application while it is decoded.
type storedApp struct {
	core.StoredApp
	data *recoverypb.ApplicationStateDataProto
	last *recoverypb.ApplicationAttemptStateDataProto // nil without attempts
	end  yarn.AppState                                // zero while it is live
}

// addApp adds an application as live or as ended, or else returns the record that prevents that.
// Hadoop: RMAppImpl.recover, RMAppAttemptImpl.AttemptRecoveredTransition.
func (s *State) addApp(id yarn.AppID, records *appRecords, rules Rules) (at record, err error) {
	p := new(recoverypb.ApplicationStateDataProto)
	if err := records.app.unmarshal(p); err != nil {
		return records.app, err
	}
	submission := p.GetApplicationSubmissionContext()
	if appID(submission.GetApplicationId()) != id || p.GetUser() == "" {
		return records.app, errMalformed
	}
	a := &storedApp{data: p, end: endStates[p.GetApplicationState()]}
	a.AppRecord = core.AppRecord{
		ID: id, User: p.GetUser(), Queue: submission.GetQueue(), Priority: submission.GetPriority().GetPriority(),
		Submitted: yarn.FromEpochMillis(p.GetSubmitTime()),
	}
	for _, timeout := range p.GetApplicationTimeouts() { // the lifetime is the only kind
		a.Expires = yarn.FromEpochMillis(timeout.GetTimeout())
	}
	numbers := slices.Sorted(maps.Keys(records.attempts))
	for i, number := range numbers {
		r := records.attempts[number]
		switch err := a.addAttempt(number, r, rules); {
		case err == nil:
			s.Epoch = max(s.Epoch, a.Attempts[len(a.Attempts)-1].AM.ID.Epoch()+1)
		case a.end == 0 && i == len(numbers)-1: // without it, a second AM would run under its number
			return r, err
		default:
			s.note(r, err, "this attempt, which has ended, is left out")
		}
	}
	a.end = cmp.Or(a.end, a.endOfLastAttempt())
	if a.end == 0 {
		a.Submission, err = s.decodeSubmission(records.app, submission, rules.Types)
		if err != nil {
			return records.app, fmt.Errorf("its submission is refused (%w)", err)
		}
		if a.last != nil && a.Attempts[len(a.Attempts)-1].State == yarn.AttemptFailed && !a.MayRetry(rules.Core, rules.Now) {
			a.end = yarn.AppFailed
		}
	}
	if a.end == 0 {
		s.Live = append(s.Live, a.StoredApp)
	} else {
		s.Ended = append(s.Ended, a.ended(rules))
	}
	return record{}, nil
}

// endOfLastAttempt is for an application whose attempt was saved as ended just before Hadoop stopped. Taken as live, it
// would run again.
func (a *storedApp) endOfLastAttempt() yarn.AppState {
	switch a.last.GetAppAttemptState() {
	case recoverypb.RMAppAttemptStateProto_RMATTEMPT_FINISHED:
		return yarn.AppFinished
	case recoverypb.RMAppAttemptStateProto_RMATTEMPT_KILLED:
		return yarn.AppKilled
	default:
		return 0
	}
}

// decodeSubmission keeps an application whose only fault is in its tags, since a site may have raised Hadoop's limits on those.
func (s *State) decodeSubmission(r record, p *yarnpb.ApplicationSubmissionContextProto, types yarn.ResourceTypes) (yarn.Submission, error) {
	submission, cause := wire.Submission.Decode(types, p)
	if cause == nil {
		return submission, nil
	}
	p.ApplicationTags = nil
	submission, err := wire.Submission.Decode(types, p)
	if err == nil {
		s.note(r, cause, "it goes on without its tags")
	}
	return submission, err
}

// ended reads the submission field by field, since Hadoop keeps only a part of it after the end.
func (a *storedApp) ended(rules Rules) *core.EndedApp {
	p := a.data.GetApplicationSubmissionContext()
	web := rules.Core.Scheme.URL(rules.Core.WebAddress)
	r := yarn.AppReport{
		ID: a.ID, User: a.User, Queue: a.Queue, Name: p.GetApplicationName(), Type: p.GetApplicationType(), Tags: p.GetApplicationTags(),
		Priority: a.Priority, Unmanaged: p.GetUnmanagedAm(), Label: p.GetNodeLabelExpression(),
		State: a.end, FinalStatus: a.finalStatus(), Progress: 1,
		Submitted: a.Submitted, Launched: yarn.FromEpochMillis(a.data.GetLaunchTime()), Expires: a.Expires,
		Finished: yarn.FromEpochMillis(cmp.Or(a.data.GetFinishTime(), a.last.GetFinishTime(), rules.Now.UnixMilli())),
		Attempt:  yarn.AttemptID{App: a.ID}, Host: yarn.NotAvailable, RPCPort: -1,
		TrackingURL: web + "/proxy/" + a.ID.String() + "/", OriginalTrackingURL: web + "/cluster/app/" + a.ID.String(),
		Usage:     yarn.Usage{MemorySeconds: int64(a.Usage.MemorySeconds), VCoreSeconds: int64(a.Usage.VCoreSeconds), Preempted: a.Preempted},
		LogStatus: yarn.LogsDisabled,
	}
	if rules.Core.AggregateLogs {
		r.LogStatus = yarn.LogsRunning // Hadoop does not store it. As after any restart, this turns into a time-out.
	}
	if a.data.Diagnostics != nil {
		r.Diagnostics = a.data.GetDiagnostics()
	}
	if a.end == yarn.AppFinished {
		r.OriginalTrackingURL = cmp.Or(a.last.GetFinalTrackingUrl(), yarn.NotAvailable)
	}
	app := &core.EndedApp{ACLs: acls(p.GetAmContainerSpec().GetApplicationAcls()), Attempts: a.Attempts}
	for i := range app.Attempts {
		t := &app.Attempts[i]
		if t.Finished.IsZero() {
			t.Finished = r.Finished
			t.State = attemptEnds[a.end]
		}
		if t.AM.NodeHTTP != "" {
			app.Containers.LogNodes.Nodes = append(app.Containers.LogNodes.Nodes, yarn.LogNode{ID: t.AM.Node, HTTP: t.AM.NodeHTTP})
		}
		r.Attempt.Number = t.Number
	}
	if n := len(app.Attempts); n > 0 && r.Diagnostics == "" {
		r.Diagnostics = app.Attempts[n-1].Diagnostics
	}
	app.Containers.LogNodes.Nodes = slices.Compact(app.Containers.LogNodes.Nodes)
	app.Report = r
	return app
}

var attemptEnds = map[yarn.AppState]yarn.AttemptState{
	yarn.AppFinished: yarn.AttemptFinished, yarn.AppFailed: yarn.AttemptFailed, yarn.AppKilled: yarn.AttemptKilled,
}

// finalStatus is the one that the AM has given, or else follows from the state. Hadoop: RMAppImpl.getFinalApplicationStatus.
func (a *storedApp) finalStatus() yarn.FinalStatus {
	switch {
	case a.last != nil && a.last.FinalApplicationStatus != nil:
		return yarn.FinalStatus(min(max(a.last.GetFinalApplicationStatus(), 0), yarnpb.FinalApplicationStatusProto_APP_ENDED))
	case a.end == yarn.AppKilled:
		return yarn.StatusKilled
	}
	return yarn.StatusFailed
}

func acls(entries []*yarnpb.ApplicationACLMapProto) (acls yarn.AppACLs) {
	for _, entry := range entries {
		if entry.GetAccessType() == yarnpb.ApplicationAccessTypeProto_APPACCESS_MODIFY_APP {
			acls.Modify = new(entry.GetAcl())
		} else {
			acls.View = new(entry.GetAcl())
		}
	}
	return acls
}
