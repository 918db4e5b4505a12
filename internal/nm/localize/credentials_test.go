package localize

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"

	"heddle/internal/auth/kerberos/kerberostest"
	"heddle/internal/conf"
	"heddle/internal/dfs/hdfs/hdfstest"
	"heddle/internal/dfs/s3/s3test"
	"heddle/internal/yarn"
)

func TestWhoReadsASourceUnderKerberos(t *testing.T) {
	kdc := kerberostest.Start(t)
	own := hdfstest.Start(t, kdc)
	foreign := hdfstest.Start(t, kdc)
	for _, nameNode := range []*hdfstest.NameNode{own, foreign} {
		nameNode.Put("/file", 0o644)
		nameNode.Put("/closed", fs.ModeDir|0o700)
		nameNode.Put("/closed/open", fs.ModeDir|0o755)
		nameNode.Put("/closed/open/file", 0o644)
	}
	settings := own.Settings()
	settings["fs.viewfs.mounttable.c.link./open"] = "hdfs://" + own.Address + "/closed/open"
	c := cacheWith(t, settings)
	c.settings.Login = kdc.Login("nm/localhost")
	tokens := []yarn.Token{own.Token("alice"), foreign.Token("alice")}
	for _, test := range []struct {
		url        string
		visibility yarn.Visibility
		tokens     []yarn.Token
		caller     string
		failure    error
	}{
		{"hdfs:///file", yarn.VisibilityPrivate, tokens, "alice by token", nil},
		{"hdfs:///file", yarn.VisibilityApplication, tokens, "alice by token", nil},
		{"hdfs:///file", yarn.VisibilityPrivate, nil, "", fs.ErrPermission},
		{"hdfs:///file", yarn.VisibilityPublic, tokens, "nm/localhost by ticket", nil},
		{"hdfs:///closed/open/file", yarn.VisibilityPublic, tokens, "nm/localhost by ticket", errNotPublic},
		{"viewfs://c/open/file", yarn.VisibilityPublic, tokens, "nm/localhost by ticket", errNotPublic},
		{"hdfs://" + foreign.Address + "/file", yarn.VisibilityPublic, tokens, "alice by token", nil},
		{"hdfs://" + foreign.Address + "/file", yarn.VisibilityPublic, nil, "", fs.ErrPermission},
	} {
		r := yarn.LocalResource{URL: must(c.settings.Files.Locate(test.url)), Type: yarn.ResourceFile, Visibility: test.visibility}
		_, _, err := c.fetch(t.Context(), r, Owner{Owner: alice, Tokens: test.tokens}, newEntry(t))
		var callers []string
		for _, call := range slices.Concat(own.TakeCalls(), foreign.TakeCalls()) {
			_, caller, _ := strings.Cut(call, ": ")
			callers = append(callers, caller)
		}
		if got := strings.Join(slices.Compact(callers), ", "); got != test.caller || !errors.Is(err, test.failure) {
			t.Errorf("%s, %v: read as %q, want %q; the error is %v, want %v", test.url, test.visibility, got, test.caller, err, test.failure)
		}
	}
}

func TestUnderKerberosANodeLendsItsKeysOnlyWhereItIsTold(t *testing.T) {
	server := s3test.Start("bucket")
	defer server.Close()
	settings := map[string]string{
		"hadoop.security.authentication": "kerberos", keyShared: "s3a://bucket/shared/", "fs.viewfs.mounttable.c.link./all": "s3a://bucket/",
	}
	maps.Copy(settings, server.Settings())
	c := cacheWith(t, settings)
	c.settings.Shared = ReadShared(conf.FromMap(settings).Reader(), c.settings.Files)
	for _, key := range []string{"shared/file", "shared-not/file", "file"} {
		ok(t, server.Put("bucket", key, []byte("text")))
	}
	for url, allowed := range map[string]bool{
		"s3a://bucket/shared/file": true, "viewfs://c/all/shared/file": true,
		"s3a://bucket/shared-not/file": false, "s3a://bucket/shared/../file": false, "viewfs://c/all/file": false,
	} {
		_, _, err := c.fetch(t.Context(), publicAt(t, c, url, yarn.ResourceFile), Owner{Owner: alice}, newEntry(t))
		if allowed && err != nil || !allowed && (!errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), keyShared)) {
			t.Errorf("%s: got %v", url, err)
		}
	}
}
