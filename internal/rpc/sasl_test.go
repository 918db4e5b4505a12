package rpc

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"heddle/internal/pb/ipcpb"
)

// What Hadoop's Java client sent, with a token made from a throwaway key.
const (
	javaUser     = "Cg0KCQgBEJrt1uSqNBABEPn//////////wE="
	javaPassword = "acvyWq4IAbThn7tzBhlCgmcRR44=" //nolint:gosec // it opens nothing
	javaNonce    = "61+EqKziadwGTwkYXOEgh2mHYX7S3cVCJH2EH4D7"
	javaCnonce   = "a+LILkPtSCRbt4TsgApVBiuSRY9VsLm5iDDCB+ad"
	javaProof    = "response=2abb57a8ffd1d484b59a09fe0ddb0ee4"
	javaRspauth  = "rspauth=719ff6fbf5965a9d3bcb40684494c665"
	javaResponse = `charset=utf-8,username="` + javaUser + `",realm="default",nonce="` + javaNonce + `",nc=00000001,cnonce="` +
		javaCnonce + `",digest-uri="/default",maxbuf=65536,` + javaProof + `,qop=auth`
)

var javaNegotiate = []byte{0, 0, 0, 0x0e, 0x0a, 0x08, 2, 0x10, 0, 0x18, 0x41, 0x22, 0, 0x28, 1, 2, 0x10, 1}

func javaToken() Token {
	identifier, _ := base64.StdEncoding.DecodeString(javaUser)
	password, _ := base64.StdEncoding.DecodeString(javaPassword)
	return Token{identifier, password}
}

func choose(method, mechanism string, response []byte) []byte {
	return saslFrame(ipcpb.RpcSaslProto_INITIATE, response, &ipcpb.RpcSaslProto_SaslAuth{Method: &method, Mechanism: &mechanism})
}

func TestDigestAgreesWithJava(t *testing.T) {
	token := javaToken()
	claim, err := parseDigestResponse([]byte(javaResponse), javaNonce)
	if proof, ok := claim.verify(token.Password); err != nil || !ok || string(proof) != javaRspauth {
		t.Errorf("as server: %s, %t, %v", proof, ok, err)
	}
	response, want, err := answerChallenge(digestChallenge(javaNonce), "/default", javaCnonce, token)
	if err != nil || string(response) != strings.Replace(javaResponse, "maxbuf=65536,", "", 1) || want != javaRspauth {
		t.Errorf("as client: %s, %s, %v", response, want, err)
	}
}

func TestBadDigestResponses(t *testing.T) {
	for _, bad := range []struct{ old, new, words string }{
		{javaUser, "!", "base64"},
		{javaProof, "", "lacks its response"},
		{"nc=00000001", "nc=00000002", "its nc"},
		{"qop=auth", "qop=auth-conf", "its qop"},
		{`"/default"`, `"/other"`, "its digest-uri"},
		{"qop=auth", "qop=auth,Nonce=x", "must come once"},
		{"qop=auth", "qop", "with a value"},
		{"qop=auth", `qop="auth\"`, "not closed"},
		{"utf-8", strings.Repeat("x", maxDigest), "over 4096 bytes"},
	} {
		_, err := parseDigestResponse([]byte(strings.Replace(javaResponse, bad.old, bad.new, 1)), javaNonce)
		if !strings.Contains(fmt.Sprint(err), bad.words) {
			t.Errorf("with %.20q: got %v, want %q", bad.new, err, bad.words)
		}
	}
}

func TestWhoIsCalling(t *testing.T) {
	for _, test := range []struct {
		server ServerConfig
		client ClientConfig
		want   string
	}{
		{simpleOnly, ClientConfig{}, "alice///<nil>/true"},
		{simpleOnly, ClientConfig{User: "bob", RealUser: "oozie"}, "bob/oozie//<nil>/true"},
		{simpleOnly, holding(goodToken), "alice///<nil>/true"},
		{either, ClientConfig{}, "alice///<nil>/true"},
		{either, holding(goodToken), "owner//job-1/1/true"},
		{tokenOnly, holding(goodToken), "owner//job-1/1/true"},
	} {
		if got, err := ask(t.Context(), serveTCP(t, test.server).client(test.client), "who", ""); err != nil || got != test.want {
			t.Errorf("got %q, %v; want %q", got, err, test.want)
		}
	}
}

func TestRefusedCallers(t *testing.T) {
	overBoth(t, tokenOnly, func(t *testing.T, f *fixture) {
		for _, test := range []struct {
			client       ClientConfig
			class, words string
		}{
			{ClientConfig{}, ClassAccessControl, "the test port needs a token"},
			{holding(Token{goodToken.Identifier, []byte("guess")}), ClassInvalidToken, "password is wrong"},
			{holding(Token{Identifier: []byte("no password")}), ClassInvalidToken, "password is wrong"},
			{holding(Token{Identifier: []byte("job-2")}), ClassInvalidToken, "no such job"},
			{holding(Token{Identifier: []byte("standby")}), "StandbyException", "not active"},
			{holding(Token{Identifier: []byte("panic")}), classInternal, "lookup broke"},
		} {
			_, err := ask(t.Context(), f.client(test.client), "who", "")
			wantException(t, err, test.class, test.words)
		}
	})
}

func TestChoosingSimpleAfterNegotiation(t *testing.T) {
	stream := slices.Concat(opening(authSASL), javaNegotiate, choose(methodSimple, "", nil), contextFrame("bob"), callFrame(1, "who", ""))
	conn := serveTCP(t, either).raw()
	if offer, err := exchangeSASL(conn, stream); err != nil || len(offer.Auths) != 2 {
		t.Fatalf("offered %v, %v", offer, err)
	}
	wantAnswer(t, conn, 1, "bob///<nil>/true")
	wantFatal(t, serveTCP(t, tokenOnly).raw(stream), ClassAccessControl, "needs a token")
	wantFatal(t, serveTCP(t, ServerConfig{RequireToken: true}).raw(stream), ClassAccessControl, "needs a token")
}

func TestAProofIsGoodOnceAndFixesTheUser(t *testing.T) {
	f := serveTCP(t, tokenOnly)
	conn := f.raw(opening(authSASL))
	offer, err := exchangeSASL(conn, javaNegotiate)
	if err != nil {
		t.Fatal(err)
	}
	response, _, _ := answerChallenge(offer.Auths[0].Challenge, "/default", "cnonce", goodToken)
	proof := choose(methodToken, mechanismDigest, response)
	if _, err := exchangeSASL(conn, proof); err != nil {
		t.Fatal(err)
	}
	send(t, conn, contextFrame("root"), callFrame(1, "who", ""))
	wantAnswer(t, conn, 1, "owner//job-1/1/true")

	send(t, conn, proof)
	wantFatal(t, conn, classServer, "after authentication was over")
	wantFatal(t, f.raw(opening(authSASL), javaNegotiate, proof), ClassAccessControl, "replay")
}

func TestClientRefusesAServerThatItCannotTrust(t *testing.T) {
	offer := func(method, mechanism, challenge string) []byte {
		auth := &ipcpb.RpcSaslProto_SaslAuth{Method: &method, Mechanism: &mechanism, Challenge: []byte(challenge)}
		m := &ipcpb.RpcSaslProto{State: ipcpb.RpcSaslProto_NEGOTIATE.Enum(), Auths: []*ipcpb.RpcSaslProto_SaslAuth{auth}}
		return endFrame(mustAppendMessage(beginSuccess(nil, idSASL), m))
	}
	success := &ipcpb.RpcSaslProto{State: ipcpb.RpcSaslProto_SUCCESS.Enum(), Token: []byte(javaRspauth)}
	for words, answers := range map[string][][]byte{
		"KERBEROS/GSSAPI":       {offer("KERBEROS", "GSSAPI", "")},
		"hadoop.rpc.protection": {offer(methodToken, mechanismDigest, `nonce="n",qop="auth-int,auth-conf"`)},
		"did not prove": {
			offer(methodToken, mechanismDigest, `nonce="n"`), endFrame(mustAppendMessage(beginSuccess(nil, idSASL), success)),
		},
	} {
		_, err := ask(t.Context(), scripted(t, holding(goodToken), answers...), "echo", "")
		wantException(t, err, ClassAccessControl, words)
	}
}

// FuzzDigest checks that no text passes as a proof of a password that it was not made from, and that quoting is exact.
func FuzzDigest(f *testing.F) {
	f.Add(javaResponse)
	f.Add(string(digestChallenge(`odd\"nonce`)))
	f.Fuzz(func(t *testing.T, list string) {
		if claim, err := parseDigestResponse([]byte(list), javaNonce); err == nil {
			if _, ok := claim.verify(goodToken.Password); ok {
				t.Errorf("%q passed", list)
			}
		}
		_, _, _ = answerChallenge([]byte(list), "/default", javaCnonce, goodToken)
		if value, rest, ok := cutValue(quote(list) + ",next"); !ok || value != list || rest != ",next" {
			t.Errorf("%q came back as %q, then %q", list, value, rest)
		}
	})
}
