package nm

import (
	"slices"

	"heddle/internal/auth"
	"heddle/internal/dfs/storage"
	"heddle/internal/yarn"
)

// This file has the delegation tokens with which the node uses file systems on an application's behalf. Without Kerberos there
// are none, and the node claims the user's name.

// maxAppTokens bounds those that an application's containers add up to.
const maxAppTokens = 256

// storageTokens returns the tokens in a token file that a file system may want. A file that cannot be read has none: whatever needs
// one says so, and the container itself may need none.
func (m *containerManager) storageTokens(file []byte) []yarn.Token {
	if !m.settings.cache.Files.Kerberos() {
		return nil
	}
	credentials, _ := auth.ParseCredentials(file)
	return slices.DeleteFunc(credentials.Tokens(), func(t yarn.Token) bool {
		return t.Service == "" || t.Kind == auth.AMRMTokenKind || t.Kind == auth.DelegationTokenKind
	})
}

// overlayTokens returns a new list, in which each of the newer tokens takes the place of an older one for its service.
func overlayTokens(older, newer []yarn.Token) []yarn.Token {
	if len(newer) == 0 {
		return older
	}
	return auth.NewCredentials(slices.Concat(older, newer)...).Tokens()
}

// addTokens keeps a container's tokens for the application's logs. Hadoop keeps only the first container's, but an application
// that runs for longer than a token can live gives its later containers new ones. The caller holds mu.
func (app *application) addTokens(tokens []yarn.Token) {
	app.tokens = overlayTokens(app.tokens, tokens)
	if len(app.tokens) > maxAppTokens {
		app.tokens = tokens
	}
}

// setSystemCredentials replaces the tokens that the ResourceManager has got for applications itself. They come before an
// application's own, and no container sees them. Hadoop: NMContext.setSystemCrendentialsForApps.
//
// An application on this node keeps those that the list leaves out. After a failover the list grows a user at a time, and it never
// has the applications that had ended, whose logs may still wait.
func (m *containerManager) setSystemCredentials(all []yarn.SystemCredentials) {
	tokens := map[yarn.AppID][]yarn.Token{}
	for _, one := range all {
		tokens[one.App] = m.storageTokens(one.Credentials)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for id, kept := range m.systemTokens {
		if _, listed := tokens[id]; !listed && m.apps[id] != nil {
			tokens[id] = kept
		}
	}
	m.systemTokens = tokens
}

// systemTokensOf gives none if they are another user's. The list can outlast an application, and any user may submit under an id
// that the ResourceManager has forgotten. The caller holds mu.
func (m *containerManager) systemTokensOf(app *application) []yarn.Token {
	tokens := m.systemTokens[app.App]
	for _, token := range tokens {
		if delegation, ok := storage.ParseDelegation(token); ok && delegation.Owner != app.User {
			return nil
		}
	}
	return tokens
}

// localizationTokens are for a container's resources. It takes the lock.
func (c *container) localizationTokens(credentials []byte) []yarn.Token {
	own := c.m.storageTokens(credentials)
	c.m.mu.Lock()
	defer c.m.mu.Unlock()
	return overlayTokens(own, c.m.systemTokensOf(c.app))
}

// logTokens are for an application's aggregated logs.
func (m *containerManager) logTokens(id yarn.AppID) []yarn.Token {
	m.mu.Lock()
	defer m.mu.Unlock()
	if app := m.apps[id]; app != nil {
		return overlayTokens(app.tokens, m.systemTokensOf(app))
	}
	return m.systemTokens[id]
}

// keepAliveApps have finished, but need their tokens to be renewed until their logs are uploaded.
func (m *containerManager) keepAliveApps() []yarn.AppID {
	if !m.settings.cache.Files.Kerberos() {
		return nil
	}
	return m.aggregator.AwaitingUpload()
}
