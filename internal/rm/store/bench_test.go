package store

import (
	"fmt"
	"strings"
	"testing"

	"heddle/internal/rm/core"
	"heddle/internal/rm/zookeeper"
	"heddle/internal/yarn"
)

// sparkLike has about what spark-submit sends: four files, six variables and a command of twenty words.
func sparkLike(n int) core.StoredApp {
	app := sampleLive(n)
	app.Attempts = app.Attempts[:1]
	launch := &app.Submission.AM
	staging := fmt.Sprintf("/user/ann/.sparkStaging/%v/", app.ID)
	for _, name := range []string{"__spark_libs__", "__spark_conf__", "pyspark.zip"} {
		file := launch.Resources["app.jar"]
		file.URL.Path = staging + name
		launch.Resources[name] = file
	}
	for _, name := range []string{"SPARK_YARN_STAGING_DIR", "SPARK_USER", "PYTHONHASHSEED", "SPARK_PREFER_IPV6"} {
		launch.Env[name] = staging
	}
	launch.Env["CLASSPATH"] = strings.Repeat("$HADOOP_COMMON_HOME/share/hadoop/common/*<CPS>", 12)
	launch.Command = strings.Fields(strings.Repeat("--add-opens=java.base/java.util.concurrent=ALL-UNNAMED ", 20))
	return app
}

func BenchmarkOpen(b *testing.B) {
	for _, size := range []struct{ live, ended int }{{0, 0}, {0, 100_000}, {10_000, 0}} {
		b.Run(fmt.Sprintf("live=%d,ended=%d", size.live, size.ended), func(b *testing.B) {
			r := newRig(b).open()
			for n := range size.live + size.ended {
				if n < size.live {
					r.send(submit(sparkLike(n)))
				} else {
					r.send(core.Write{Ended: sampleEnded(n)})
				}
				if n%1000 == 999 {
					r.save()
				}
			}
			for b.Loop() {
				r.stored = core.Stored{}
				r.open()
			}
			same(b, len(r.stored.Apps), size.live)
		})
	}
}

// BenchmarkTakeOver leaves out the time that ZooKeeper takes to answer.
func BenchmarkTakeOver(b *testing.B) {
	const live = 10_000
	m := &memory{records: zookeeper.Records{}}
	r := newRig(b).takeOver(m)
	for n := range live {
		r.send(submit(sparkLike(n)))
	}
	for r.save(); b.Loop(); {
		r.stored = core.Stored{}
		r.takeOver(m)
	}
	same(b, len(r.stored.Apps), live)
}

// BenchmarkLives takes 100 applications at a time through their six writes, each durable before the next.
func BenchmarkLives(b *testing.B) {
	r := newRig(b).open()
	answers, _ := r.run(nil)
	const together = 100
	first := 0
	for b.Loop() {
		var steps [6][]core.Write
		for n := first; n < first+together; n++ {
			app, ended := sparkLike(n), sampleEnded(n)
			ended.Report.Tags = []string{fmt.Sprint("job-", n)}
			update, end := core.Write{App: &app.AppRecord}, core.Write{Ended: ended}
			for i, w := range []core.Write{submit(app), update, update, update, end, end} {
				steps[i] = append(steps[i], w)
			}
		}
		for _, writes := range steps {
			for r.send(writes...); (<-answers).(core.Written).Seq < r.seq; {
			}
		}
		first += together
	}
	b.ReportMetric(float64(first)/b.Elapsed().Seconds(), "apps/s")
	same(b, r.list(yarn.AppFilter{Tags: []string{"job-7"}}), []int{7})
}
