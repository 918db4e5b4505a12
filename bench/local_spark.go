package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"heddle/e2e/harness"
)

const localSparkRow = "A small PySpark job under `heddle local`"

const smallSparkJob = `from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
pairs = spark.sparkContext.parallelize(range(10_000), 4).map(lambda n: (n % 3, n))
print(sorted(pairs.reduceByKey(lambda a, b: a + b).collect()))
spark.stop()
`

// localSpark times `heddle local -- spark-submit --master yarn job.py`, in turns with the -baseline binary if there is one.
func localSpark(ctx context.Context, s *session) error {
	dir, err := os.MkdirTemp("", "heddle-bench-pyspark-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	bin, err := harness.SparkBin()
	if err := errors.Join(err, os.WriteFile(filepath.Join(dir, "job.py"), []byte(smallSparkJob), 0o644)); err != nil {
		return err
	}
	binaries := []string{sibling("heddle")}
	if s.baseline != "" {
		binaries = append(binaries, s.baseline)
	}
	j := job{name: localSparkRow, proof: "[(0, 16668333), (1, 16661667), (2, 16665000)]"}
	runs := make([][][]figure, len(binaries))
	for range s.runs {
		for i, binary := range binaries {
			cmd := exec.CommandContext(ctx, binary, "local", "--", "spark-submit", "--master", "yarn", "job.py")
			cmd.Dir = dir
			cmd.Env = append(harness.CleanEnvironment(), "PATH="+bin+":"+os.Getenv("PATH"))
			began := time.Now()
			if err := j.run(cmd, dir); err != nil {
				return err
			}
			wall := figure{metric: metric{name: localSparkRow + ": wall time", unit: " s", unranked: true}, value: time.Since(began).Seconds()}
			if i > 0 {
				wall.variant = "baseline"
			}
			log.Printf("  %s: %v", binary, wall)
			runs[i] = append(runs[i], []figure{wall})
		}
	}
	ours := medians(runs[0])[0]
	s.results.add(heddle, ours)
	if s.baseline != "" {
		theirs := medians(runs[1])[0]
		sooner := metric{name: localSparkRow + ": times sooner than the baseline", least: 1.5, unranked: true}
		s.results.add(heddle, theirs, figure{metric: sooner, value: theirs.value / ours.value})
	}
	return nil
}
