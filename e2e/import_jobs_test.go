//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"heddle/e2e/harness"
	"heddle/internal/dfs/storage"
	"heddle/internal/protocol"
	"heddle/internal/yarn"
)

// A site is a cluster of Hadoop's daemons, with one user whose jobs are to outlive the switch to Heddle's ResourceManager.
type site struct {
	*hdfsCluster
	asUser func(program string, args ...string) *exec.Cmd
	owner  *protocol.ApplicationsClient // that user's, with Kerberos
	queue  string
	data   storage.FS // the default file system, as that user
	folder string     // there, for MapReduce

	streamed map[string]int // the lines that Spark has been given
}

// beginMapReduce counts words, one map at a time. The second map pauses, so the third is granted after the switch.
func (s *site) beginMapReduce() (finish func()) {
	t := s.t
	check(t, s.data.MkdirAll(s.folder+"/in", 0o755))
	for i, text := range []string{"weft warp warp\n", "warp shed\n", "weft\n"} {
		check(t, s.data.Publish(fmt.Sprint(s.folder, "/in/", i), 0o644, func(w io.Writer) error {
			_, err := io.WriteString(w, text)
			return err
		}))
	}
	java, err := s.Java(t.Context(), harness.FullHadoop, "org.apache.hadoop.util.RunJar", s.compile("Pauses.java", s.hadoopJars()),
		"Pauses", s.folder+"/in", s.folder+"/out", filepath.Join(s.Dir, "paused-map"))
	check(t, err)
	end := begin(t, s.asUser(java.Path, java.Args[1:]...))
	return func() {
		output := end(0)
		wantMatch(t, output, `Launched map tasks=3$`, `Failed Shuffles=0$`)
		if got, want := s.wordCounts(), map[string]int{"warp": 3, "weft": 2, "shed": 1}; !maps.Equal(got, want) {
			t.Errorf("MapReduce counted %v, want %v", got, want)
		}
	}
}

func (s *site) wordCounts() map[string]int {
	entries, err := s.data.ReadDir(s.folder + "/out")
	check(s.t, err)
	counts := map[string]int{}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), "part-") {
			continue
		}
		for line := range strings.Lines(string(s.read(s.folder + "/out/" + entry.Name()))) {
			word, digits, _ := strings.Cut(strings.TrimSpace(line), "\t")
			n, err := strconv.Atoi(digits)
			check(s.t, err)
			counts[word] += n
		}
	}
	return counts
}

func (s *site) read(name string) []byte {
	file, err := s.data.Open(name)
	check(s.t, err)
	defer file.Close()
	content, err := io.ReadAll(file)
	check(s.t, err)
	return content
}

// beginStreaming starts jobs/streams.py in cluster mode, with one executor.
func (s *site) beginStreaming() (finish func()) {
	t := s.t
	check(t, os.Mkdir(filepath.Join(s.Dir, "stream"), 0o755))
	s.streamed = map[string]int{}
	s.stream("indigo", "madder", "indigo")
	args := []string{"--master", "yarn", "--deploy-mode", "cluster", "--queue", s.queue, "--num-executors", "1"}
	args = withSparkConf(args,
		installedJars(t), "jars.ivy="+filepath.Join(s.Dir, "ivy"),
		"yarn.appMasterEnv.SPARK_LOCAL_IP=127.0.0.1", "yarn.stagingDir="+s.folder, "task.maxFailures=1", "ui.enabled=false",
		"sql.shuffle.partitions=1", "sql.codegen.wholeStage=false", "yarn.am.waitTime=300s", "yarn.report.interval=300ms",
	)
	cmd := s.asUser("spark-submit", append(args, job(t, "streams.py"), s.Dir)...)
	cmd.Env = append(cmd.Env, "SPARK_LOCAL_IP=127.0.0.1")
	end := begin(t, cmd)
	return func() {
		check(t, os.WriteFile(filepath.Join(s.Dir, "stop"), nil, 0o644))
		wantMatch(t, end(0), `final status: SUCCEEDED`)
	}
}

// stream gives Spark one more file.
func (s *site) stream(lines ...string) {
	draft := filepath.Join(s.Dir, "lines")
	check(s.t, os.WriteFile(draft, []byte(strings.Join(lines, "\n")), 0o644))
	check(s.t, os.Rename(draft, filepath.Join(s.Dir, "stream", strconv.Itoa(len(glob(s.Dir, "stream/*"))))))
	for _, line := range lines {
		s.streamed[line]++
	}
}

func (s *site) hasCountedTheStream() bool {
	var counts map[string]int
	text, _ := os.ReadFile(filepath.Join(s.Dir, "counts.json"))
	return json.Unmarshal(text, &counts) == nil && maps.Equal(counts, s.streamed)
}

// awaitJobs waits until Spark has counted its first file, and MapReduce is in its second map.
func (s *site) awaitJobs() (jobs []yarn.AppReport) {
	await(s.t, "both jobs to be under way", func() bool {
		var err error
		jobs, err = s.client.Apps(s.t.Context(), yarn.AppFilter{Types: []string{"MAPREDUCE", "SPARK"}})
		check(s.t, err)
		for _, app := range jobs {
			if app.State.Ended() {
				s.t.Fatalf("%s ended early: %s", app.Name, app.Diagnostics)
			}
		}
		return len(jobs) == 2 && s.hasCountedTheStream() && len(glob(s.Dir, "paused-map")) == 1
	})
	return jobs
}
