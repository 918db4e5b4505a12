package hadoopstore

import (
	"fmt"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"heddle/internal/conf"
	"heddle/internal/pb/recoverypb"
	"heddle/internal/pb/yarnpb"
	"heddle/internal/rm/core"
	hadoop "heddle/internal/rm/hadoopstore/hadoopstoretest"
	"heddle/internal/yarn"
)

const (
	finished = recoverypb.RMAppAttemptStateProto_RMATTEMPT_FINISHED
	failed   = recoverypb.RMAppAttemptStateProto_RMATTEMPT_FAILED
	killed   = recoverypb.RMAppAttemptStateProto_RMATTEMPT_KILLED
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func testRules() Rules {
	settings := core.ParseSettings(conf.FromMap(nil).Reader(), nil)
	settings.WebAddress = "rm:8088"
	return Rules{Core: settings, Kerberos: true, Now: time.Now()}
}

// sample has a live application in its second attempt, one that waits, one that has ended, and two tokens.
func sample() hadoop.Store {
	s := hadoop.New()
	s.AddApp(1)
	s.AddAttempt(1, 1, hadoop.AttemptEnded(failed, 1))
	s.AddAttempt(1, 2)
	s.AddApp(12)
	s.AddApp(12345, hadoop.Ended(recoverypb.RMAppStateProto_RMAPP_FINISHED))
	s.AddAttempt(12345, 1, hadoop.AttemptEnded(finished, -1000))
	s.AddToken(3, time.Now().Add(-time.Second))
	s.AddToken(7, time.Now().Add(time.Hour))
	return s
}

func recordsOf(s hadoop.Store) (records []record) {
	for key, data := range s {
		records = append(records, record{name: path.Base(key), place: key, data: data})
	}
	return records
}

func decoded(t testing.TB, s hadoop.Store) *State {
	t.Helper()
	state, err := decode(recordsOf(s), testRules())
	check(t, err)
	return state
}

// outline has a line for each application, token and fault.
func outline(s *State) (lines []string) {
	attempts := func(records []core.AttemptRecord) (text string) {
		for _, t := range records {
			text += fmt.Sprintf(" %d:%v", t.Number, t.State)
		}
		return text
	}
	for _, app := range s.Live {
		lines = append(lines, fmt.Sprintf("live %d%s", app.ID.Seq, attempts(app.Attempts)))
	}
	for _, app := range s.Ended {
		lines = append(lines, fmt.Sprintf("%v %v %d%s", app.Report.State, app.Report.FinalStatus, app.Report.ID.Seq, attempts(app.Attempts)))
	}
	for _, token := range s.Delegations.Tokens {
		lines = append(lines, fmt.Sprint("token ", token.Sequence))
	}
	for _, fault := range s.Faults {
		lines = append(lines, "fault "+path.Base(fault.Record))
	}
	for _, note := range s.Notes {
		lines = append(lines, "note "+path.Base(note.Record))
	}
	return lines
}

var sampleOutline = []string{"live 1 1:FAILED 2:RUNNING", "live 12", "FINISHED SUCCEEDED 12345 1:FINISHED", "token 7"}

func wantSample(t *testing.T, s *State) {
	t.Helper()
	same(t, outline(s), sampleOutline)
	same(t, s.Epoch, 3)
	same(t, s.AMRMKeys.Current, hadoop.AMRMKey)
	same(t, s.AMRMKeys.Next, hadoop.NextAMRMKey)
	same(t, [2]int32{s.Delegations.Sequence, s.Delegations.KeyID}, [2]int32{17, 200})
}

func TestRecordsKeepTheirContent(t *testing.T) {
	store := sample()
	store.AddApp(12, func(p *recoverypb.ApplicationStateDataProto) {
		p.ApplicationTimeouts = []*yarnpb.ApplicationTimeoutMapProto{{Timeout: new(int64(2_000_000_000_000))}}
		p.ApplicationSubmissionContext.Priority = &yarnpb.PriorityProto{Priority: new(int32(4))}
	})
	s := decoded(t, store)
	wantSample(t, s)
	running := s.Live[0]
	same(t, running.Attempts[1].AM,
		core.AMRecord{ID: hadoop.AM(1, 2), Node: hadoop.AMNode, NodeHTTP: "127.0.0.1:8042", Size: yarn.Size(1024, 1)})
	same(t, running.Attempts[0].Counts, true)
	same(t, running.ClientToAMKey, hadoop.ClientToAMKey)
	same(t, running.Usage.MemorySeconds, 5000)
	same(t, running.Submission.AM.Command, []string{"sleep 9"})
	same(t, s.Live[1].Expires, time.UnixMilli(2_000_000_000_000))
	same(t, s.Live[1].Priority, 4)
	same(t, s.AMNodes(), []core.NodeRecord{{ID: hadoop.AMNode}})
	same(t, s.Newest, hadoop.ID(12345))

	ended := s.Ended[0]
	same(t, ended.ACLs, yarn.AppACLs{View: new("bob")})
	r := ended.Report
	same(t, []string{r.User, r.Name, r.Type, r.Tags[0], r.Diagnostics, r.OriginalTrackingURL, r.TrackingURL}, []string{
		"ann", "job 12345", "SPARK", "nightly", "last words", "http://history.example.com/job", "http://rm:8088/proxy/" + r.ID.String() + "/",
	})
	same(t, s.Delegations.Tokens[0].Unauthenticated, false)
}

// Hadoop saves an attempt's end before its application's, and may stop in between.
func TestAnApplicationFollowsItsLastAttempt(t *testing.T) {
	s := hadoop.New()
	for n := range int32(7) {
		s.AddApp(n + 1)
	}
	s.AddAttempt(1, 1, hadoop.AttemptEnded(finished, 0))
	s.AddAttempt(2, 1, hadoop.AttemptEnded(killed, 0))
	s.AddAttempt(3, 1, hadoop.AttemptEnded(failed, 1))
	s.AddAttempt(4, 1, hadoop.AttemptEnded(failed, 1))
	s.AddAttempt(4, 2, hadoop.AttemptEnded(failed, 1))
	s.AddAttempt(5, 1, hadoop.AttemptEnded(failed, yarn.ExitPreempted))
	s.AddAttempt(5, 2, hadoop.AttemptEnded(failed, 1))
	s.AddAttempt(6, 8)
	s.AddAttempt(6, 9)
	s.AddApp(7, hadoop.Ended(recoverypb.RMAppStateProto_RMAPP_KILLED))
	s.AddAttempt(7, 1)
	s.AddApp(8, func(p *recoverypb.ApplicationStateDataProto) { p.ApplicationSubmissionContext.UnmanagedAm = new(true) })
	s.AddAttempt(8, 1, func(p *recoverypb.ApplicationAttemptStateDataProto) { p.MasterContainer = nil })
	same(t, outline(decoded(t, s)), []string{
		"live 3 1:FAILED", "live 5 1:FAILED 2:FAILED", "live 6 8:FAILED 9:RUNNING", "live 8 1:LAUNCHED",
		"FINISHED SUCCEEDED 1 1:FINISHED", "KILLED KILLED 2 1:KILLED", "FAILED FAILED 4 1:FAILED 2:FAILED", "KILLED KILLED 7 1:KILLED",
	})
}

func TestADamagedRecordIsNamedAndTheRestIsRead(t *testing.T) {
	const tokens = "RMDTSecretManagerRoot/"
	live, waiting, ended, token := sampleOutline[0], sampleOutline[1], sampleOutline[2], sampleOutline[3]
	for key, want := range map[string][]string{
		hadoop.AppKey(1):               {waiting, ended, token, "fault"},
		hadoop.AttemptKey(1, 2):        {waiting, ended, token, "fault"},
		hadoop.AttemptKey(1, 1):        {"live 1 2:RUNNING", waiting, ended, token, "note"},
		hadoop.AttemptKey(12345, 1):    {live, waiting, "FINISHED FAILED 12345", token, "note"},
		"EpochNode":                    {live, waiting, ended, token, "fault"},
		"AMRMTokenSecretManagerRoot":   {live, waiting, ended, token, "fault"},
		tokens + "RMDelegationToken_7": {live, waiting, ended, "fault"},
		tokens + "DelegationKey_200":   {live, waiting, ended, "fault RMDelegationToken_7", "note"},
	} {
		want[len(want)-1] += " " + path.Base(key)
		for _, damage := range [][]byte{nil, []byte("\xff\xff garbage")} {
			s := sample()
			s[key] = damage
			same(t, outline(decoded(t, s)), want)
		}
	}
}

func TestOnlyTagsAreDroppedFromASubmission(t *testing.T) {
	s := hadoop.New()
	s.AddApp(1, func(p *recoverypb.ApplicationStateDataProto) {
		p.ApplicationSubmissionContext.ApplicationTags = strings.Fields("a b c d e f g h i j k")
	})
	s.AddApp(2, func(p *recoverypb.ApplicationStateDataProto) { p.ApplicationSubmissionContext.AmContainerSpec = nil })
	same(t, outline(decoded(t, s)), []string{"live 1", "fault " + hadoop.ID(2).String(), "note " + hadoop.ID(1).String()})
}

func TestAnotherMajorVersionIsRefused(t *testing.T) {
	s := sample()
	s.Put("RMVersionNode", &recoverypb.VersionProto{MajorVersion: new(int32(2))})
	if _, err := decode(recordsOf(s), testRules()); err == nil || !strings.Contains(err.Error(), "version 2.0") {
		t.Errorf("got %v", err)
	}
}

func TestTheFirstEpochLeavesRoomForHadoop(t *testing.T) {
	for hadoops, want := range map[int64]int64{0: 100, 1: 100, 2: 200, 50_000: 50_100} {
		same(t, (&State{Epoch: hadoops}).FirstEpoch(), want)
	}
}

func FuzzRecords(f *testing.F) {
	for key, data := range sample() {
		f.Add(key, data)
	}
	rules := testRules()
	f.Fuzz(func(t *testing.T, key string, data []byte) {
		s := sample()
		s[key] = data
		state, err := decode(recordsOf(s), rules)
		if err == nil && state.FirstEpoch() <= state.Epoch {
			t.Errorf("epoch %d follows %d", state.FirstEpoch(), state.Epoch)
		}
		_ = findDamage(data)
	})
}
