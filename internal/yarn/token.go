package yarn

// Token proves a right. Its password is an HMAC of its identifier under a MasterKey.
type Token struct {
	Identifier []byte
	Password   []byte
	Kind       string
	Service    string
}

// IsZero reports whether there is no token.
func (t Token) IsZero() bool { return len(t.Identifier) == 0 }

// NMToken lets one attempt call one node.
type NMToken struct {
	Node  NodeID
	Token Token
}

// MasterKey signs tokens. One without bytes stands for "no key".
type MasterKey struct {
	ID    int32
	Bytes []byte
}

// IsZero reports whether there is no key.
func (k MasterKey) IsZero() bool { return len(k.Bytes) == 0 }
