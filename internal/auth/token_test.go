package auth

import (
	"bytes"
	"encoding/hex"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"

	"heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

var (
	attempt   = yarn.AttemptID{App: yarn.AppID{Cluster: 1700000000000, Seq: 42}, Number: 2}
	node      = yarn.NodeID{Host: "n1", Port: 8041}
	testKey   = yarn.MasterKey{ID: -7, Bytes: []byte("8 bytes!")}
	container = ContainerTokenIdentifier{
		ID: yarn.NewContainerID(attempt, 3, 5), Node: node, User: "alice", Size: yarn.Size(2048, 2),
		Expires: time.UnixMilli(1700000600000), KeyID: -7, RMIdentifier: 1700000000000, Priority: 20,
		Created: time.UnixMilli(1700000001000), Label: "gpu", AM: true, Version: 1, RequestID: -1, Tags: []string{"tag"},
		LogAggregation: yarn.LogAggregationContext{Include: "std.*", Exclude: "gc.*", RolledExclude: ".*"},
	}
)

// What Hadoop 3.5.0's own classes make of the values above.
var (
	javaAM = javaToken(AMRMTokenKind, "0a0d0a09082a1080d095ffbc31100210f9ffffffffffffffff01",
		"6012d5166b10992becbfc8bb4a6ca5e68aad0217")
	javaNode = javaToken(NMTokenKind, "0a0d0a09082a1080d095ffbc31100212070a026e3110e93e1a05616c69636520f9ffffffffffffffff01",
		"aa4e790dc4f767f4cc1422866105e3720ed94978")
	javaContainer = javaToken(ContainerTokenKind,
		"0a16120d0a09082a1080d095ffbc3110021885808080806012076e313a383034311a05616c696365222b08801010021a140a096d656d6f"+
			"72792d6d621080101a024d6920001a0e0a0676636f72657310021a00200028c09fbaffbc3130f9ffffffffffffffff013880d095ffbc"+
			"314202081448e8d795ffbc31520d0a057374642e2a120467632e2a5a0367707560016801700178ffffffffffffffffff01820103746167",
		"e44a632c65622a095eabdaad4999e1f2ea0bb4f4")
)

func javaToken(kind, identifier, password string) yarn.Token {
	return yarn.Token{Identifier: unhex(identifier), Password: unhex(password), Kind: kind}
}

func unhex(text string) []byte {
	b, err := hex.DecodeString(text)
	if err != nil {
		panic(err)
	}
	return b
}

func wantSame(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func wantInvalid(t *testing.T, err error, words string) {
	t.Helper()
	if !errors.Is(err, yarn.ErrInvalidToken) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an invalid token that says %q", err, words)
	}
}

func holding(key yarn.MasterKey) *NodeKeys {
	keys := new(NodeKeys)
	keys.Set(key)
	return keys
}

func TestTokensAgreeWithJava(t *testing.T) {
	secrets, keys := NewSecretManager(Keys{Current: testKey}), holding(testKey)
	wantSame(t, secrets.AMRMToken(attempt), javaAM)
	wantSame(t, secrets.NMToken(attempt, node, "alice"), javaNode)

	amID, password, err := secrets.AMRMTokenPassword(javaAM.Identifier)
	wantSame(t, []any{amID, password, err}, []any{AMRMTokenIdentifier{attempt, -7}, javaAM.Password, nil})
	nodeID, password, err := keys.NMTokenPassword(javaNode.Identifier)
	wantSame(t, []any{nodeID, password, err}, []any{NMTokenIdentifier{attempt, node, "alice", -7}, javaNode.Password, nil})
	containerID, err := keys.VerifyContainer(javaContainer, nil)
	wantSame(t, []any{containerID, err}, []any{container, nil})
}

func TestSigningManyGivesTheTokensOfSigningEach(t *testing.T) {
	secrets, c := NewSecretManager(Keys{Current: testKey}), yarn.Container{Node: node}
	var containers []yarn.Container
	var nodes []yarn.NMToken
	for _, change := range []func(){
		func() {}, func() { c.Node.Host = strings.Repeat("long", 50) }, func() { c.Size[yarn.VCores]++ }, func() { c.Priority++ },
		func() { c.Version++ }, func() { c.RequestID++ }, func() { c.Label = "gpu" }, func() { c.Tags = []string{"tag"} },
	} {
		change()
		c.ID = yarn.NewContainerID(attempt, 0, int64(len(containers)))
		containers, nodes = append(containers, c), append(nodes, yarn.NMToken{Node: c.Node})
	}
	secrets.SignNMTokens(secrets.SignContainerTokens(make([]byte, 0, 300), container, containers, nil), attempt, "alice", nodes)
	for i, c := range containers {
		wantSame(t, c.Token, secrets.ContainerToken(container.For(&c), nil))
		wantSame(t, nodes[i].Token, secrets.NMToken(attempt, c.Node, "alice"))
	}
}

func TestContainerTokensSurviveReencoding(t *testing.T) {
	types := yarn.ResourceTypes{"fpga", "yarn.io/gpu"}
	odd := container
	odd.Node.Host, odd.Size[yarn.FirstCustom+1], odd.Priority = "::1"+strings.Repeat("0", 2*scratchSize), 4, -1
	odd.AM, odd.Opportunistic, odd.LogAggregation.PolicyClass, odd.LogAggregation.PolicyParams = false, true, "Policy", "x=1"
	for _, id := range []ContainerTokenIdentifier{container, odd, {KeyID: -7}} {
		token := NewSecretManager(Keys{Current: testKey}).ContainerToken(id, types)
		got, err := holding(testKey).VerifyContainer(token, types)
		wantSame(t, []any{got, err}, []any{id, nil})

		var p yarnpb.ContainerTokenIdentifierProto
		if err := (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(token.Identifier, &p); err != nil {
			t.Fatal(err)
		}
		again, _ := proto.Marshal(&p)
		wantSame(t, token.Identifier, again)
	}
}

func TestBadTokensAreRefusedByCause(t *testing.T) {
	secrets, keys := NewSecretManager(Keys{Current: testKey}), holding(testKey)
	altered := bytes.Replace(javaContainer.Identifier, []byte("alice"), []byte("admin"), 1)
	for words, token := range map[string]yarn.Token{
		"of container_e03_1700000000000_0042_02_000005 has a wrong signature": {Identifier: altered, Password: javaContainer.Password},

		"wrong signature":    {Identifier: javaContainer.Identifier},
		"unknown key 5":      NewSecretManager(Keys{Current: newMasterKey(5)}).ContainerToken(container, nil),
		"malformed":          {Identifier: javaContainer.Identifier[:9]},
		"names no container": {},
		"names no node":      {Identifier: javaContainer.Identifier[:24]},
		"names no size":      {Identifier: javaContainer.Identifier[:33]},
	} {
		_, err := keys.VerifyContainer(token, nil)
		wantInvalid(t, err, words)
	}
	for identifier, words := range map[string]string{"": "names no attempt", "\xff": "malformed"} {
		_, _, err := secrets.AMRMTokenPassword([]byte(identifier))
		wantInvalid(t, err, words)
		_, _, err = keys.NMTokenPassword([]byte(identifier))
		wantInvalid(t, err, words)
	}
	_, _, err := keys.NMTokenPassword(javaAM.Identifier)
	wantInvalid(t, err, "names no node")
	_, _, err = new(NodeKeys).NMTokenPassword(javaNode.Identifier)
	wantInvalid(t, err, "unknown key -7")
}

func TestAMRMTokensAcrossARoll(t *testing.T) {
	secrets := NewSecretManager(NewKeys())
	good := func(token yarn.Token) bool {
		_, password, err := secrets.AMRMTokenPassword(token.Identifier)
		return err == nil && bytes.Equal(password, token.Password)
	}
	old := secrets.AMRMToken(attempt)
	wantSame(t, secrets.Keys().Activate(), secrets.Keys())
	secrets.Set(secrets.Keys().Roll())
	wantSame(t, secrets.Keys().Roll(), secrets.Keys())
	renewed := secrets.AMRMToken(attempt)

	secrets = NewSecretManager(secrets.Keys()) // a restart in mid-roll
	wantSame(t, []bool{good(old), good(renewed)}, []bool{true, true})
	secrets.Set(secrets.Keys().Activate())
	wantSame(t, []bool{good(old), good(renewed)}, []bool{false, true})
}

func TestNMTokensAcrossRolls(t *testing.T) {
	secrets := NewSecretManager(Keys{Current: testKey})
	keys := holding(testKey)
	roll := func() {
		before := secrets.NMToken(attempt, node, "alice")
		secrets.Set(secrets.Keys().Roll())
		wantSame(t, secrets.NMToken(attempt, node, "alice"), before) // nodes do not have the next key yet
		for _, key := range []yarn.MasterKey{secrets.Keys().Next, secrets.Keys().Next, {}} {
			keys.Set(key)
		}
		wantSame(t, keys.ID(), secrets.Keys().Next.ID)
		secrets.Set(secrets.Keys().Activate())
	}
	good := func(token yarn.Token) bool {
		_, password, err := keys.NMTokenPassword(token.Identifier)
		return err == nil && bytes.Equal(password, token.Password)
	}
	idle := secrets.NMToken(yarn.AttemptID{Number: 1}, node, "bob")
	keys.Retain(NMTokenIdentifier{attempt, node, "alice", testKey.ID})

	roll()
	wantSame(t, []bool{good(idle), good(javaNode), good(secrets.NMToken(attempt, node, "alice"))}, []bool{true, true, true})
	_, err := keys.VerifyContainer(javaContainer, nil)
	wantSame(t, err, nil)

	roll()
	wantSame(t, []bool{good(idle), good(javaNode)}, []bool{false, true})
	_, err = keys.VerifyContainer(javaContainer, nil)
	wantInvalid(t, err, "too old")
	keys.Release(attempt.App)
	wantSame(t, good(javaNode), false)
}

func TestSigningWhileTheKeyRolls(t *testing.T) {
	secrets, keys := NewSecretManager(Keys{Current: testKey}), holding(testKey)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for range 200 {
				if _, err := keys.VerifyContainer(secrets.ContainerToken(container, nil), nil); err != nil {
					t.Error(err)
				}
			}
		})
	}
	rolled := secrets.Keys().Roll()
	keys.Set(rolled.Next)
	secrets.Set(rolled.Activate())
	group.Wait()
}

// FuzzIdentifiers checks that only what was signed verifies, and that whatever parses can be written again.
func FuzzIdentifiers(f *testing.F) {
	for _, token := range []yarn.Token{javaAM, javaNode, javaContainer} {
		f.Add(token.Identifier)
	}
	secrets, keys, types := NewSecretManager(Keys{Current: testKey}), holding(testKey), yarn.ResourceTypes{"gpu"}
	f.Fuzz(func(t *testing.T, identifier []byte) {
		_, _, _ = secrets.AMRMTokenPassword(identifier)
		_, _, _ = keys.NMTokenPassword(identifier)
		_, err := keys.VerifyContainer(yarn.Token{Identifier: identifier, Password: javaContainer.Password}, types)
		wantSame(t, err == nil, bytes.Equal(identifier, javaContainer.Identifier))
		if id, err := ParseContainerToken(identifier, types); err == nil {
			again, err := ParseContainerToken(id.append(nil, types), types)
			wantSame(t, []any{again, err}, []any{id, nil})
		}
	})
}

func BenchmarkContainerToken(b *testing.B) {
	secrets := NewSecretManager(NewKeys())
	b.ReportAllocs()
	for b.Loop() {
		secrets.ContainerToken(container, nil)
	}
}
