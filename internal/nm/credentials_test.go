package nm

import (
	"log/slog"
	"strings"
	"testing"

	"heddle/internal/auth"
	"heddle/internal/conf"
	"heddle/internal/dfs"
	"heddle/internal/nm/journal"
	"heddle/internal/statedir"
	"heddle/internal/yarn"
)

// tokenFile takes each token as service=identifier.
func tokenFile(tokens ...string) []byte {
	credentials := auth.NewCredentials(yarn.Token{Kind: auth.AMRMTokenKind, Service: "rm", Identifier: []byte("AMRM")})
	for _, token := range tokens {
		service, identifier, _ := strings.Cut(token, "=")
		credentials.SetToken(service, yarn.Token{Kind: "HDFS_DELEGATION_TOKEN", Service: service, Identifier: []byte(identifier)})
	}
	return credentials.Bytes()
}

func wantTokens(t *testing.T, what string, tokens []yarn.Token, want string) {
	t.Helper()
	var got []string
	for _, token := range tokens {
		got = append(got, string(token.Identifier))
	}
	if strings.Join(got, " ") != want {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func TestWhichTokensServeResourcesAndLogs(t *testing.T) {
	app := newApplication(yarn.AppID{Cluster: 1, Seq: 1}, "alice")
	m := &containerManager{apps: map[yarn.AppID]*application{app.App: app}}
	wantTokens(t, "without Kerberos", m.storageTokens(tokenFile("a=1")), "")
	m.settings.cache.Files = dfs.ReadSettings(conf.FromMap(map[string]string{"hadoop.security.authentication": "kerberos"}).Reader())

	c := &container{m: m, app: app}
	own := tokenFile("b=second")
	for _, file := range [][]byte{tokenFile("a=first", "b=first"), own, nil, []byte("damaged")} {
		app.addTokens(m.storageTokens(file))
	}
	wantTokens(t, "resources", c.localizationTokens(own), "second")
	wantTokens(t, "logs", m.logTokens(app.App), "first second")

	m.setSystemCredentials([]yarn.SystemCredentials{
		{App: app.App, Credentials: tokenFile("b=system")}, {App: yarn.AppID{Cluster: 1, Seq: 2}, Credentials: tokenFile("a=another's")},
	})
	wantTokens(t, "resources with system credentials", c.localizationTokens(own), "system")
	wantTokens(t, "logs with system credentials", m.logTokens(app.App), "first system")

	m.setSystemCredentials([]yarn.SystemCredentials{{App: yarn.AppID{Cluster: 1, Seq: 3}, Credentials: tokenFile("a=another's")}})
	wantTokens(t, "logs after a list without the application", m.logTokens(app.App), "first system")
	wantTokens(t, "an application that is neither listed nor here", m.logTokens(yarn.AppID{Cluster: 1, Seq: 2}), "")

	dir := t.TempDir()
	open := func() (*journal.Journal, journal.Records) {
		j, records, err := journal.Open(dir, statedir.Old{}, slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		return j, records
	}
	m.store.journal, _ = open()
	m.store.saveApp(app)
	m.store.flush()
	m.store.journal.Close(false)
	j, records := open()
	defer j.Close(false)
	wantTokens(t, "logs after a restart", decodeApp(app.App, records[groupApps][app.App.String()].GetApp()).tokens, "first second")
}

func TestSystemCredentialsServeOnlyTheirOwner(t *testing.T) {
	identifier := auth.AppendText(auth.AppendText(auth.AppendText([]byte{0}, "alice"), "yarn"), "rm")
	identifier = append(identifier, 1, 1, 1, 1) // its dates and numbers
	id := yarn.AppID{Cluster: 1, Seq: 1}
	for user, want := range map[string]string{"alice": string(identifier), "bob": ""} {
		app := newApplication(id, user)
		m := &containerManager{apps: map[yarn.AppID]*application{id: app}}
		m.settings.cache.Files = dfs.ReadSettings(conf.FromMap(map[string]string{"hadoop.security.authentication": "kerberos"}).Reader())
		m.setSystemCredentials([]yarn.SystemCredentials{{App: id, Credentials: tokenFile("a=" + string(identifier))}})
		wantTokens(t, user+"'s resources", (&container{m: m, app: app}).localizationTokens(nil), want)
		wantTokens(t, user+"'s logs", m.logTokens(id), want)
	}
}
