package rm

import (
	"time"

	"heddle/internal/auth"
	"heddle/internal/rm/core"
	"heddle/internal/rm/replybuf"
	"heddle/internal/rm/session"
	"heddle/internal/yarn"
)

// A tokenSigner signs the tokens that the ResourceManager gives out. A token is an identifier, and a password that is the
// HMAC of the identifier under a master key. The core has no keys: it leaves tokens empty, and they are signed here, outside
// the event loop. There are three kinds.
//
// An AMRM token lets one attempt call the ResourceManager. The AM finds it among its credentials, or in the application's
// report if it is unmanaged. While the key rolls, an allocate response brings a new one.
//
// A container token lets its holder start one container, of one size, on one node, until it expires.
//
// An NM token lets one attempt connect to one NodeManager, to start, stop and query its application's containers there. It
// names the attempt, the node and the user, and has no expiry of its own. The node checks it without asking the
// ResourceManager: it got the master key when it registered, and gets each later one in a heartbeat response.
//
// An AM gets one NM token for each node, not for each container. It comes with the first container on that node, in
// AllocateResponse.NMTokens or RegisterAMResponse.NMTokens, and the AM must keep it. The core remembers which nodes an AM has
// been sent tokens for (core/nmtoken.go). It forgets them when an AM registers, and when a new key is activated
// (core.NMTokenKeyActivated), so the next container on each node brings a fresh token.
//
// Hadoop: NMTokenSecretManagerInRM.createAndGetNMToken, RMContainerTokenSecretManager, AMRMTokenSecretManager.
type tokenSigner struct {
	secrets         secretManagers
	types           yarn.ResourceTypes
	rmIdentifier    int64
	containerExpiry time.Duration
}

// signAllocateResponse fills in every token of a response. It returns the memory that holds the tokens of Allocated and
// NMTokens, which is taken from spare if that has about the right size.
func (t *tokenSigner) signAllocateResponse(s *session.AM, spare *replybuf.Spare, response *yarn.AllocateResponse) (tokenBytes []byte) {
	tokenBytes = t.signAll(s, spare, response.Allocated, response.NMTokens)
	t.signAll(s, nil, response.Previous, nil)
	for i := range response.Resized {
		c := &response.Resized[i].Container
		c.Token = t.secrets.containerToken.ContainerToken(t.sharedFields(s.User, s.LogAggregation).For(c), t.types)
	}
	// While the AMRM key rolls, each AM is sent one token under the next key.
	if next := t.secrets.amrm.Keys().Next; !next.IsZero() && next.ID != s.AMRMKeyID {
		response.AMRMToken = t.secrets.amrm.AMRMToken(s.Attempt)
		s.AMRMKeyID = next.ID
	}
	return tokenBytes
}

// signAll gives each container its container token, and signs the NM token of each node that the core has listed.
// All their bytes share one slice, which it returns. spare may be nil.
func (t *tokenSigner) signAll(s *session.AM, spare *replybuf.Spare, containers []yarn.Container, nmTokens []yarn.NMToken) []byte {
	// These sizes hold with a short host name and user name. The slice grows if it must.
	const containerTokenBytes, nmTokenBytes = 176, 96
	size := containerTokenBytes*len(containers) + nmTokenBytes*len(nmTokens)
	if size == 0 {
		return nil
	}
	tokenBytes := spare.TokenBytes(size)
	tokenBytes = t.secrets.containerToken.SignContainerTokens(tokenBytes, t.sharedFields(s.User, s.LogAggregation), containers, t.types)
	return t.secrets.nmToken.SignNMTokens(tokenBytes, s.Attempt, s.User, nmTokens)
}

// amTokens are what it takes to launch an AM.
type amTokens struct {
	container yarn.Token
	nm        yarn.Token // for amLauncher's own connection to the node
	amrm      yarn.Token
}

func (t *tokenSigner) signLaunch(launch *core.Launch) amTokens {
	container := &launch.Container
	fields := t.sharedFields(launch.User, launch.Submission.LogAggregation)
	fields.AM = true
	return amTokens{
		container: t.secrets.containerToken.ContainerToken(fields.For(container), t.types),
		nm:        t.secrets.nmToken.NMToken(container.ID.Attempt, container.Node, launch.User),
		amrm:      t.secrets.amrm.AMRMToken(container.ID.Attempt),
	}
}

// sharedFields are those of a container token that do not depend on the container.
func (t *tokenSigner) sharedFields(user string, logs yarn.LogAggregationContext) auth.ContainerTokenIdentifier {
	now := time.Now()
	return auth.ContainerTokenIdentifier{
		User:           user,
		Created:        now,
		Expires:        now.Add(t.containerExpiry),
		RMIdentifier:   t.rmIdentifier,
		LogAggregation: logs,
	}
}
