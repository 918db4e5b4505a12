package taskrun

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"path"
	"time"
	"unicode/utf8"

	"heddle/client"
	"heddle/internal/dfs"
	"heddle/internal/yarn"
	"heddle/internal/yarnclient"
)

// A jobSpec is what the client tells the AM about the job, apart from the command. It travels as JSON in specVariable.
type jobSpec struct {
	Tasks        int
	HasInputs    bool   // they are in inputsFile
	InputsKey    []byte // with which that is encrypted
	Size         client.Resources
	Files        []verbatim
	Env          map[string]verbatim
	Image        string
	Hosts, Racks []string
	Parallel     int
	Retries      int
	Timeout      time.Duration
	Then         verbatim
	ThenExtraMB  int // for the JVM through which --then reads its input, if it needs one
	Detached     bool
	Local        bool

	Stream      bool
	FailFast    bool
	Gang        bool
	GangRack    client.RackRule
	GangTimeout time.Duration

	Resumed    bool
	Kept       taskSet // the tasks whose results an earlier run has left in Output
	KeptInFile bool    // Kept is too large for a variable, and is in keptFile
	KeptStdout int64   // their bytes

	User            string
	Scheme          yarn.Scheme // of the nodes' web ports
	FileSettings    map[string]string
	Staging, Output yarn.URL // the second is zero without --output
	SharesStaging   bool     // every node is expected to see Staging

	StagingProtection, OutputProtection dfs.Protection // what the client's settings ask for files there
}

// marker returns the name of a file that the client puts in the output directory. An AM that finds the file knows that it
// sees the same directory.
func (s jobSpec) marker() string { return "." + path.Base(s.Staging.Path) }

// outputProof is what the AM must find in the output directory. On the client's own machine that is only the directory, so a
// local cluster that is killed leaves no marker there.
func (s jobSpec) outputProof() string {
	if s.Local && s.Output.Scheme == "file" {
		return "."
	}
	return s.marker()
}

func (s jobSpec) thenSize() client.Resources {
	size := s.Size
	size.MemoryMB += s.ThenExtraMB
	return size
}

func (s jobSpec) results() yarn.URL {
	u := s.Staging
	u.Path = path.Join(u.Path, resultsDir)
	return u
}

// A task is a line of inputsFile.
type task struct {
	Number int      `json:"task"` // from 1; that of --then follows the last
	Input  verbatim `json:"input,omitempty"`
	Hosts  []string `json:"hosts,omitempty"`
	Racks  []string `json:"racks,omitempty"`
	Stamp  string   `json:"stamp,omitempty"` // of a file that --each has matched, with --output
}

// verbatim is a string whose bytes survive JSON. If it is not UTF-8, it is encoded as {"base64": "..."}.
type verbatim string

type rawBytes struct {
	Base64 []byte `json:"base64"`
}

func (v verbatim) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(v)) {
		return json.Marshal(string(v))
	}
	return json.Marshal(rawBytes{[]byte(v)})
}

func (v *verbatim) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		return json.Unmarshal(text, (*string)(v))
	}
	var raw rawBytes
	err := json.Unmarshal(text, &raw)
	*v = verbatim(raw.Base64)
	return err
}

// openShared opens a directory that the client has made. It fails unless this node sees the file mustExist in it, and can
// write there with the protection that the client wants.
func (s jobSpec) openShared(ctx context.Context, pool *dfs.Pool, u yarn.URL, mustExist string, wanted dfs.Protection) (dfs.Dir, error) {
	if err := pool.CheckProtection(u, wanted); err != nil {
		return dfs.Dir{}, err
	}
	dir, err := openInContainer(ctx, pool, u, s.User)
	if err != nil {
		return dir, err
	}
	if _, err := dir.Stat(dir.Path(mustExist)); err != nil {
		return dir, err
	}
	// The probe is a file, since only a file shows whether the directory needs Hadoop's client, which this node may lack.
	probe := dir.Path("." + os.Getenv("CONTAINER_ID"))
	if err := dir.Publish(probe, 0o600, func(io.Writer) error { return nil }); err != nil {
		return dir, err
	}
	return dir, dir.RemoveAll(probe)
}

func newJobSpec(job Job, site yarnclient.Site, staging yarn.URL) jobSpec {
	s := jobSpec{
		Tasks: job.Copies, HasInputs: job.hasInputs(), Size: job.Size, Env: map[string]verbatim{}, Hosts: job.Hosts, Racks: job.Racks,
		Parallel: job.Parallel, Retries: job.Retries, Timeout: job.Timeout, Then: verbatim(job.Then), Detached: job.Detach,
		User: site.User, FileSettings: dfs.Export(site.Config), Staging: staging, SharesStaging: site.SharesStaging(),
		Local: job.Local, InputsKey: newKey(), StagingProtection: site.Files.ProtectionOf(staging), Scheme: site.HTTP.Scheme,
		Stream: job.Stream || job.Gang, FailFast: job.FailFast, Gang: job.Gang, GangRack: job.GangRack, GangTimeout: job.GangTimeout,
	}
	for name, value := range job.Env {
		s.Env[name] = verbatim(value)
	}
	for _, f := range job.Files {
		s.Files = append(s.Files, verbatim(cmp.Or(f.Name, path.Base(f.Path))))
	}
	return s
}
