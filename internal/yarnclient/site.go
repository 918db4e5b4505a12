package yarnclient

import (
	"cmp"
	"errors"
	"os"
	"path"

	"heddle/internal/conf"
	"heddle/internal/dfs"
	"heddle/internal/keyvalue"
	"heddle/internal/logagg"
	"heddle/internal/yarn"
)

// A Site is a loaded configuration (the *-site.xml files), with all that a client reads from it.
type Site struct {
	Settings
	Config  *conf.Config
	Files   dfs.Settings
	Pool    *dfs.Pool // of Files; all that a client does shares its connections, and its JVM if it needs one
	Logs    logagg.Settings
	Staging yarn.URL // the directory in which staging directories are made, after any mount table
	TempDir string   // on this machine; it is Staging if there is no other

	fileSystems []yarn.URL // for which every application gets tokens
}

// LoadSite reads the files in a directory, if one is given, with settings on top.
func LoadSite(dir string, settings map[string]string) (Site, error) {
	c, err := conf.Load(dir, keyvalue.Pairs(settings))
	if err == nil {
		c, err = c.With("hdfs-site.xml")
	}
	if err != nil {
		return Site{}, err
	}
	r := c.Reader()
	s := Site{Config: c, Files: dfs.ReadSettings(r), Logs: logagg.ReadSettings(r)}
	s.Pool = dfs.NewPool(s.Files)
	s.fileSystems = readFileSystems(r, s.Files)
	s.TempDir = cmp.Or(r.String(TempDirKey, ""), os.TempDir())
	if s.TempDir != os.TempDir() && !path.IsAbs(s.TempDir) {
		r.Fail(TempDirKey, "it is not an absolute path on this machine", "write it as /var/tmp")
	}
	s.Staging, err = s.Files.Target(yarn.URL{Port: -1, Path: "/tmp"})
	if err != nil || s.Staging.Scheme == "file" {
		s.Staging = yarn.URL{Scheme: "file", Port: -1, Path: s.TempDir}
	}
	if r.Has(StagingKey) {
		chosen := dfs.ReadURL(r, StagingKey)
		s.Staging, _ = s.Files.Target(chosen) // NewStaging reports the error, since not every client stages
		if !path.IsAbs(chosen.Path) {
			r.Fail(StagingKey, "the path is not absolute", "write it as hdfs:///tmp or file:///shared/tmp")
		}
	}
	s.Settings, err = ParseSettings(c)
	return s, errors.Join(err, r.Err())
}

// SharesStaging reports whether nodes can be expected to see the staging directories. That holds unless they are in this
// machine's temporary directory, which is only the fallback.
func (s Site) SharesStaging() bool {
	return s.Staging.Scheme != "file" || s.Staging.Path != s.TempDir
}
