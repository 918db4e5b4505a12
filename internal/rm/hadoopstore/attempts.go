package hadoopstore

import (
	"errors"

	"heddle/internal/auth"
	"heddle/internal/pb/recoverypb"
	"heddle/internal/pb/yarnpb"
	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// clientToAMKeyAlias names the key among an attempt's credentials. Hadoop: RMStateStore.AM_CLIENT_TOKEN_MASTER_KEY_NAME.
const clientToAMKeyAlias = "YARN_CLIENT_TOKEN_MASTER_KEY"

var attemptEndStates = map[recoverypb.RMAppAttemptStateProto]yarn.AttemptState{
	recoverypb.RMAppAttemptStateProto_RMATTEMPT_FINISHED: yarn.AttemptFinished,
	recoverypb.RMAppAttemptStateProto_RMATTEMPT_FAILED:   yarn.AttemptFailed,
	recoverypb.RMAppAttemptStateProto_RMATTEMPT_KILLED:   yarn.AttemptKilled,
}

// addAttempt takes the attempts in order. After an error the application is as it was.
func (a *storedApp) addAttempt(number int32, r record, rules Rules) error {
	p := new(recoverypb.ApplicationAttemptStateDataProto)
	if err := r.unmarshal(p); err != nil {
		return err
	}
	id := yarn.AttemptID{App: a.ID, Number: number}
	if appID(p.GetAttemptId().GetApplicationId()) != a.ID || p.GetAttemptId().GetAttemptId() != number || number < 1 {
		return errMalformed
	}
	t := core.AttemptRecord{
		Number: number, State: attemptEndStates[p.GetAppAttemptState()],
		Started: yarn.FromEpochMillis(p.GetStartTime()), Finished: yarn.FromEpochMillis(p.GetFinishTime()),
		AM: amRecord(id, p.GetMasterContainer(), rules.Types), ExitStatus: p.GetAmContainerExitStatus(),
	}
	if epoch := t.AM.ID.Epoch(); epoch < 0 || epoch > maxEpoch {
		return errMalformed
	}
	if p.Diagnostics != nil {
		t.Diagnostics = p.GetDiagnostics()
	}
	t.Launched = t.Started // Hadoop stores only the first launch of an application
	if launched := yarn.FromEpochMillis(a.data.GetLaunchTime()); number == 1 && !launched.IsZero() {
		t.Launched = launched
	}
	key, err := a.resume(&t, p)
	if err != nil {
		return err
	}
	if t.State == yarn.AttemptFinished {
		t.Info.TrackingURL = p.GetFinalTrackingUrl()
	}
	t.Counts = t.State == yarn.AttemptFailed && core.IsAMsFault(t.ExitStatus)
	a.failUnendedAttempt(t)

	a.Attempts = append(a.Attempts, t)
	a.last = p
	a.ClientToAMKey = key
	a.Usage.MemorySeconds += float64(max(p.GetMemorySeconds(), 0))
	a.Usage.VCoreSeconds += float64(max(p.GetVcoreSeconds(), 0))
	a.Preempted.MemorySeconds += max(p.GetPreemptedMemorySeconds(), 0)
	a.Preempted.VCoreSeconds += max(p.GetPreemptedVcoreSeconds(), 0)
	a.UsageUntil = t.Started // the usage of an attempt is stored only at its end
	if t.Finished.After(t.Started) {
		a.UsageUntil = t.Finished
	}
	return nil
}

// resume gives a state to an attempt that has not ended, and returns the key of its client-to-AM tokens.
//
// Hadoop does not store whether the AM has registered. It is taken to have, since an AM that has not is replaced unless its
// node is back within the scheduling wait, which is shorter than the pause between a Java node's attempts to connect.
// An unmanaged AM has no node, and is taken not to have, so that its client can still get its token.
func (a *storedApp) resume(t *core.AttemptRecord, p *recoverypb.ApplicationAttemptStateDataProto) (clientToAMKey []byte, err error) {
	switch {
	case t.State != 0:
		return nil, nil
	case a.data.GetApplicationSubmissionContext().GetUnmanagedAm():
		t.State = yarn.AttemptLaunched
	case t.AM.Node.Host == "":
		return nil, errors.New("it has no container for its ApplicationMaster")
	default:
		t.State = yarn.AttemptRunning
	}
	t.ExitStatus = 0
	credentials, err := auth.ParseCredentials(p.GetAppAttemptTokens())
	if err != nil {
		return nil, errMalformed
	}
	return credentials.Secret(clientToAMKeyAlias), nil
}

// failUnendedAttempt is for an attempt whose end was never saved, although another has followed it.
func (a *storedApp) failUnendedAttempt(next core.AttemptRecord) {
	if n := len(a.Attempts); n > 0 {
		if t := &a.Attempts[n-1]; t.State == yarn.AttemptRunning || t.State == yarn.AttemptLaunched {
			t.State = yarn.AttemptFailed
			t.Finished = next.Started
			t.ExitStatus = yarn.ExitNone
			t.Counts = true
		}
	}
}

func amRecord(attempt yarn.AttemptID, p *yarnpb.ContainerProto, types yarn.ResourceTypes) core.AMRecord {
	if p == nil {
		return core.AMRecord{}
	}
	size := yarn.Size(p.GetResource().GetMemory(), int64(p.GetResource().GetVirtualCores()))
	for _, amount := range p.GetResource().GetResourceValueMap() {
		if i, known := types.Index(amount.GetKey()); known && i >= yarn.FirstCustom {
			size[i] = amount.GetValue()
		}
	}
	return core.AMRecord{
		ID:   yarn.ContainerID{Attempt: attempt, ID: p.GetId().GetId()},
		Node: yarn.NodeID{Host: p.GetNodeId().GetHost(), Port: p.GetNodeId().GetPort()}, NodeHTTP: p.GetNodeHttpAddress(), Size: size,
	}
}
