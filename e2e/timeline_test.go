//go:build e2e

package e2e

import (
	"os"
	"strings"
	"testing"

	"heddle/e2e/harness"
)

// The client gets a token from the timeline server, the ResourceManager renews it, and the AM publishes with it.
func TestAJobPublishesToTheTimelineServer(t *testing.T) {
	inLongSet(t)
	settings, err := harness.TimelineSettings()
	check(t, err)
	settings["yarn.timeline-service.http-authentication.type"] = "kerberos"
	settings["mapreduce.job.emit-timeline-data"] = "true"
	settings["yarn.log-aggregation-enable"] = "false" // or the tokens would be kept for the logs
	c := startSecureHDFS(t, harness.Options{Settings: settings})
	server := c.launch(c.TimelineServer())
	bin, err := harness.InstallHadoopCommand(t.TempDir(), harness.FullHadoop)
	check(t, err)
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	t.Setenv("HADOOP_CLIENT_OPTS", "-Djava.io.tmpdir="+c.Dir)
	c.start(harness.Heddle, harness.Heddle)

	java, err := c.Java(t.Context(), harness.FullHadoop, "org.apache.hadoop.util.RunJar", c.example("examples"), "pi", "1", "100")
	check(t, err)
	output := run(t, c.as(harness.Ann, java.Path, java.Args[1:]...), 0)
	wantMatch(t, output, `Estimated value of Pi is 3\.2`)
	report := c.succeeded(output)
	wantNoMatch(t, report.Diagnostics, "does not renew")

	job := strings.Replace(report.ID.String(), "application", "job", 1)
	entity := c.wantStatus(200, harness.Ann, "http://"+c.Settings[harness.TimelineAddress]+"/ws/v1/timeline/MAPREDUCE_JOB/"+job)
	wantMatch(t, entity, `JOB_SUBMITTED`, `JOB_FINISHED`)
	if countInLog(server, "Token renewal for identifier") == 0 {
		t.Error("the ResourceManager has not renewed the job's token")
	}
	await(t, "the token to be cancelled", func() bool { return countInLog(server, "Token cancellation requested") > 0 })
}
