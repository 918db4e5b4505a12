package dfs

import (
	"maps"
	"path/filepath"
	"testing"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

func TestNoSecretIsExported(t *testing.T) {
	want := map[string]string{"dfs.nameservices": "prod"}
	got := Export(conf.FromMap(map[string]string{
		"dfs.nameservices": "prod", "fs.defaultFS": "s3a://id:hunter/22@bucket", "ipc.client.connect.password": "hunter22",
		"fs.s3a.secret.key": "hunter22", "fs.s3a.bucket.b.session.token": "hunter22", "fs.azure.account.key.a.dfs": "hunter22",
	}))
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAContainerHasItsClientsSettingsOnTopOfItsNodes(t *testing.T) {
	dir := t.TempDir()
	must(0, conf.Write(filepath.Join(dir, "core-site.xml"), map[string]string{
		"fs.defaultFS": "hdfs://node", "fs.viewfs.mounttable.c.link./a": "/mounted",
	}))
	t.Setenv("YARN_CONF_DIR", "")
	for dir, want := range map[string]string{dir: "hdfs://client/mounted", dir + "/missing": "viewfs://c/a"} {
		t.Setenv("HADOOP_CONF_DIR", dir)
		s := Import(map[string]string{"fs.defaultFS": "hdfs://client"})
		target, _ := s.Target(yarn.URL{Scheme: "viewfs", Host: "c", Path: "/a"})
		if Describe(target) != want || s.defaultFS.Host != "client" {
			t.Errorf("with %s: got %s and %v, want %s", dir, Describe(target), s.defaultFS, want)
		}
	}
}
