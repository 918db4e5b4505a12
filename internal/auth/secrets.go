package auth

// Secret gives the secret with an alias, or nil.
func (c *Credentials) Secret(alias string) []byte { return c.secrets[alias] }

// SetSecret adds a secret, in place of any that had its alias.
func (c *Credentials) SetSecret(alias string, secret []byte) {
	if c.secrets == nil {
		c.secrets = map[string][]byte{}
	}
	c.secrets[alias] = secret
}
