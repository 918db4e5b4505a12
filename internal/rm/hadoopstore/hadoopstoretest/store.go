// Package hadoopstoretest writes stores in the layouts of Hadoop's ResourceManager, for tests that run without Java.
// The stores that Hadoop itself writes are read in e2e/import_test.go.
package hadoopstoretest

import (
	"encoding/binary"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"heddle/internal/auth"
	"heddle/internal/pb/field"
	"heddle/internal/pb/recoverypb"
	"heddle/internal/pb/yarnpb"
	"heddle/internal/protocol/wire"
	"heddle/internal/yarn"
)

// The keys that New stores.
var (
	AMRMKey       = yarn.MasterKey{ID: -77, Bytes: []byte("am-key-1")}
	NextAMRMKey   = yarn.MasterKey{ID: -76, Bytes: []byte("am-key-2")}
	DelegationKey = []byte("token-key")
	ClientToAMKey = []byte("client-k")
)

// AMNode is where every AM runs.
var AMNode = yarn.NodeID{Host: "127.0.0.1", Port: 7001}

// A Store holds records by their keys in LevelDB.
type Store map[string][]byte

// New gives the store of a ResourceManager that has started three times, and has had no application.
func New() Store {
	key := func(k yarn.MasterKey) *yarnpb.MasterKeyProto {
		return &yarnpb.MasterKeyProto{KeyId: &k.ID, Bytes: k.Bytes}
	}
	s := Store{"ProxyCARoot/caCert": []byte("not read")}
	s.Put("RMVersionNode", &recoverypb.VersionProto{MajorVersion: new(int32(1)), MinorVersion: new(int32(5))})
	s.SetEpoch(3)
	s.Put("AMRMTokenSecretManagerRoot",
		&recoverypb.AMRMTokenSecretManagerStateProto{CurrentMasterKey: key(AMRMKey), NextMasterKey: key(NextAMRMKey)})
	expires := time.Now().Add(7 * 24 * time.Hour).UnixMilli()
	s["RMDTSecretManagerRoot/DelegationKey_200"] = auth.AppendText(auth.AppendVInt(auth.AppendVInt(nil, 200), expires), DelegationKey)
	return s
}

// Put stores a message.
func (s Store) Put(key string, m proto.Message) {
	s[key], _ = proto.Marshal(m) // none has a required field
}

// SetEpoch sets that of the next start.
func (s Store) SetEpoch(epoch int64) { s.Put("EpochNode", &recoverypb.EpochProto{Epoch: &epoch}) }

// ID is that of the nth application.
func ID(n int32) yarn.AppID { return yarn.AppID{Cluster: 900_000_000_000, Seq: n} }

// AppKey is where an application's record is.
func AppKey(n int32) string { return "RMAppRoot/" + ID(n).String() }

// AttemptKey is where an attempt's record is.
func AttemptKey(n, attempt int32) string {
	return AppKey(n) + "/" + yarn.AttemptID{App: ID(n), Number: attempt}.String()
}

// AM is the container of an attempt's AM, from Hadoop's third start.
func AM(n, attempt int32) yarn.ContainerID {
	return yarn.NewContainerID(yarn.AttemptID{App: ID(n), Number: attempt}, 2, 1)
}

// AddApp stores a live application of ann's that may have two attempts, after any changes.
func (s Store) AddApp(n int32, changes ...func(*recoverypb.ApplicationStateDataProto)) {
	p := &recoverypb.ApplicationStateDataProto{
		SubmitTime: new(time.Now().Add(-time.Hour).UnixMilli()), User: new("ann"),
		ApplicationSubmissionContext: wire.Submission.Encode(nil, yarn.Submission{
			ID: ID(n), Name: fmt.Sprint("job ", n), Type: "SPARK", Queue: "default", MaxAttempts: 2, Tags: []string{"nightly"},
			AMAsks: []yarn.ResourceRequest{{ResourceName: yarn.Anywhere, Count: 1, Size: yarn.Size(1024, 1)}},
			AM:     yarn.ContainerLaunchContext{Command: []string{"sleep 9"}, ACLs: yarn.AppACLs{View: new("bob")}},
		}),
	}
	for _, change := range changes {
		change(p)
	}
	s.Put(AppKey(n), p)
}

// Ended is a change for AddApp.
func Ended(state recoverypb.RMAppStateProto) func(*recoverypb.ApplicationStateDataProto) {
	return func(p *recoverypb.ApplicationStateDataProto) {
		p.ApplicationState = &state
		p.FinishTime = new(time.Now().Add(-time.Minute).UnixMilli())
	}
}

// AddAttempt stores an attempt that has not ended, after any changes.
func (s Store) AddAttempt(n, number int32, changes ...func(*recoverypb.ApplicationAttemptStateDataProto)) {
	am := AM(n, number)
	id := &yarnpb.ApplicationAttemptIdProto{
		ApplicationId: &yarnpb.ApplicationIdProto{Id: &n, ClusterTimestamp: &am.Attempt.App.Cluster}, AttemptId: &number,
	}
	var credentials auth.Credentials
	credentials.SetSecret("YARN_CLIENT_TOKEN_MASTER_KEY", ClientToAMKey)
	p := &recoverypb.ApplicationAttemptStateDataProto{
		AttemptId: id, AppAttemptTokens: credentials.Bytes(), StartTime: new(time.Now().Add(-time.Hour).UnixMilli()),
		MasterContainer: &yarnpb.ContainerProto{
			Id: &yarnpb.ContainerIdProto{AppAttemptId: id, Id: &am.ID}, NodeId: &yarnpb.NodeIdProto{Host: &AMNode.Host, Port: &AMNode.Port},
			NodeHttpAddress: new("127.0.0.1:8042"), Resource: &yarnpb.ResourceProto{Memory: new(int64(1024)), VirtualCores: new(int32(1))},
		},
	}
	for _, change := range changes {
		change(p)
	}
	s.Put(AttemptKey(n, number), p)
}

// AttemptEnded is a change for AddAttempt. An attempt that has finished has succeeded.
func AttemptEnded(state recoverypb.RMAppAttemptStateProto, exit int32) func(*recoverypb.ApplicationAttemptStateDataProto) {
	return func(p *recoverypb.ApplicationAttemptStateDataProto) {
		p.AppAttemptState = &state
		p.AmContainerExitStatus = &exit
		p.FinishTime = new(time.Now().Add(-time.Minute).UnixMilli())
		p.MemorySeconds = new(int64(5000))
		p.Diagnostics = new("last words")
		if state == recoverypb.RMAppAttemptStateProto_RMATTEMPT_FINISHED {
			p.FinalApplicationStatus = new(yarnpb.FinalApplicationStatusProto_APP_SUCCEEDED)
			p.FinalTrackingUrl = new("http://history.example.com/job")
		}
	}
}

// AddToken stores a delegation token of ann's.
func (s Store) AddToken(sequence int32, expires time.Time) yarn.Token {
	token := auth.DelegationTokenIdentifier{
		Owner: "ann", Renewer: "yarn", Issued: expires.Add(-time.Hour), MaxDate: expires.Add(time.Hour), Sequence: sequence, KeyID: 200,
	}.Sign(DelegationKey)
	key := fmt.Sprint("RMDTSecretManagerRoot/RMDelegationToken_", sequence)
	s[key] = field.Int(field.Text(nil, 1, token.Identifier), 2, expires.UnixMilli())
	s["RMDTSecretManagerRoot/RMDTSequentialNumber"] = binary.BigEndian.AppendUint32(nil, uint32(sequence+10))
	return token
}

// File gives the path of a record below the folder of a FileSystemRMStateStore.
func (s Store) File(key string) string {
	switch name := path.Base(key); {
	case strings.HasPrefix(name, "application_"):
		key += "/" + name
	case name == "AMRMTokenSecretManagerRoot":
		key += "/AMRMTokenSecretManagerNode"
	case name == "RMDTSequentialNumber":
		key = fmt.Sprint("RMDTSecretManagerRoot/RMDTSequenceNumber_", binary.BigEndian.Uint32(s[key]))
	}
	return "FSRMStateRoot/" + key
}

// WriteFiles writes a FileSystemRMStateStore, and returns the settings that name it.
func (s Store) WriteFiles(t testing.TB, dir string) map[string]string {
	t.Helper()
	for key, data := range s {
		name := filepath.Join(dir, s.File(key))
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, data, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return map[string]string{"yarn.resourcemanager.recovery.enabled": "true", "yarn.resourcemanager.fs.state-store.uri": "file://" + dir}
}
