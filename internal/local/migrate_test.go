package local

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

func TestADirOfTheFirstReleaseKeepsItsApplications(t *testing.T) {
	for _, tmp := range []string{"kept/work/tmp", "elsewhere"} {
		top := t.TempDir()
		options := Options{Nodes: 1, Racks: 1, Dir: filepath.Join(top, "kept")}
		withClient := func(use func(*Cluster)) {
			c, err := Start(t.Context(), options, slog.New(slog.DiscardHandler))
			check(t, err)
			use(c)
			check(t, c.Close())
		}
		var app yarn.AppID
		withClient(func(c *Cluster) {
			cluster, err := c.connect()
			check(t, err)
			defer cluster.Close()
			app, err = cluster.Submit(t.Context(), yarn.Submission{Name: "old", Queue: yarn.DefaultQueue, Unmanaged: true})
			check(t, err)
		})

		// That release kept its state under hadoop.tmp.dir, and no ports.
		tmp = filepath.Join(top, tmp)
		check(t,
			os.MkdirAll(tmp, 0o700),
			os.Rename(filepath.Join(options.Dir, "work/state"), filepath.Join(tmp, "heddle-rm-state")),
			os.Remove(filepath.Join(options.Dir, "work/ports")),
			conf.Write(filepath.Join(options.Dir, "conf/core-site.xml"), map[string]string{"hadoop.tmp.dir": tmp}),
			conf.Write(filepath.Join(options.Dir, "conf/yarn-site.xml"), map[string]string{recoveryKey: "true"}),
		)
		withClient(func(c *Cluster) {
			cluster, err := c.connect()
			check(t, err)
			defer cluster.Close()
			if report, err := cluster.RM.App(t.Context(), app); err != nil || report.Name != "old" {
				t.Errorf("with hadoop.tmp.dir %s: got %q, %v", tmp, report.Name, err)
			}
		})
	}
}
