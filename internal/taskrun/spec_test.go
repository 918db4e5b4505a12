package taskrun

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"heddle/internal/conf"
	"heddle/internal/dfs"
	"heddle/internal/dfs/s3/s3test"
	"heddle/internal/yarn"
)

func TestAnAMWritesOnlyWithItsClientsProtection(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("CONTAINER_ID", "container")
	server := s3test.Start("site")
	defer server.Close()
	var writes atomic.Int32
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPut {
			writes.Add(1)
		}
		next.ServeHTTP(w, r)
	})
	type settings = map[string]string
	with := func(more settings) dfs.Settings {
		all := server.Settings()
		maps.Copy(all, more)
		return dfs.ReadSettings(conf.FromMap(all).Reader())
	}
	const algorithm, key = "fs.s3a.encryption.algorithm", "fs.s3a.encryption.key"
	kms := settings{algorithm: "SSE-KMS", key: "hunter22"}
	for _, c := range []struct {
		scheme       string
		client, node settings
		refused      string
	}{
		{"s3a", kms, kms, ""},
		{"s3a", nil, kms, ""},
		{"s3a", settings{"fs.s3a.bucket.other.encryption.algorithm": "AES256"}, nil, ""},
		{"s3a", settings{"fs.s3a.bucket.site.server-side-encryption-algorithm": "AES256"}, settings{algorithm: "AES256"}, ""},
		{"s3a", kms, nil, algorithm},
		{"s3a", kms, settings{algorithm: "SSE-KMS", key: "another"}, key},
		{"s3a", settings{"fs.s3a.acl.default": "Private"}, settings{"fs.s3a.acl.default": "PublicRead"}, "fs.s3a.acl.default"},
		{"nosuchfs", settings{"fs.nosuchfs.encryption.key": "hunter22"}, nil, "fs.nosuchfs.encryption.key"},
	} {
		u := yarn.URL{Scheme: c.scheme, Host: "site", Port: -1, Path: "/out"}
		spec := jobSpec{OutputProtection: with(c.client).ProtectionOf(u)}
		text, err := json.Marshal(spec)
		if err := errors.Join(err, server.Put("site", "out/marker", nil)); err != nil {
			t.Fatal(err)
		}
		writes.Store(0)
		_, err = spec.openShared(t.Context(), dfs.NewPool(with(c.node)), u, "marker", spec.OutputProtection)
		if c.refused == "" && err != nil || c.refused != "" && (!strings.Contains(fmt.Sprint(err), c.refused) || writes.Load() > 0) {
			t.Errorf("%v: got %v after %d writes", c, err, writes.Load())
		}
		if strings.Contains(fmt.Sprint(string(text), err), "hunter22") {
			t.Errorf("the key is in %s or in %v", text, err)
		}
	}
}
