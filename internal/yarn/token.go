package yarn

// Token is a token of any kind, such as an AMRM token, an NM token, a container token or a delegation token. Its password is
// the HMAC of its identifier under its issuer's key. Package auth signs and verifies YARN's own. Hadoop: Token.
type Token struct {
	Identifier []byte
	Password   []byte
	Kind       string
	Service    string
}

// IsZero reports whether there is no token.
func (t Token) IsZero() bool { return len(t.Identifier) == 0 }

// NMToken is an NM token as an AM receives it. It authenticates one application attempt to one NodeManager, and serves
// for all of the attempt's containers there. Package auth tells who signs and who verifies it. Hadoop: NMToken.
type NMToken struct {
	Node  NodeID
	Token Token
}

// MasterKey is a secret key that signs tokens; it has nothing to do with ApplicationMasters. One without bytes stands
// for "no key". Hadoop: MasterKey.
type MasterKey struct {
	ID    int32
	Bytes []byte
}

// IsZero reports whether there is no key.
func (k MasterKey) IsZero() bool { return len(k.Bytes) == 0 }
