package capacity

import (
	"fmt"
	"testing"

	"heddle/internal/auth/acl"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// BenchmarkTurnover ends an active application and submits another, while many wait for a limit. The cost should not
// grow with their number.
func BenchmarkTurnover(b *testing.B) {
	for _, limit := range []string{"maximum-am-resource-percent=0.1", "user-limit-factor=0.1", "max-parallel-apps=2"} {
		for _, waiting := range []int{100, 10000} {
			b.Run(fmt.Sprintf("%s/%d", limit, waiting), func(b *testing.B) {
				config, _, _ := loadLines(b, "maximum-applications=1000000; root.default."+limit)
				s := sched.New(config.settings, config, 0)
				s.AddNode(yarn.NodeID{Host: "a1"}, "/a", "", yarn.Size(102400, 100))
				var apps []*sched.App
				var id yarn.AppID
				submit := func() {
					id.Seq++
					app, _, err := s.AddApp(sched.AppSubmission{ID: id, User: acl.User{Name: "ann"}, AMSize: yarn.Size(2048, 1)})
					if err != nil {
						b.Fatal(err)
					}
					apps = append(apps, app)
				}
				for range waiting {
					submit()
				}
				for b.Loop() {
					if !apps[0].Active() || apps[len(apps)-1].Active() {
						b.Fatal("the oldest application should be active, and the newest waiting")
					}
					s.RemoveApp(apps[0], yarn.AppFinished)
					apps = apps[1:]
					submit()
				}
			})
		}
	}
}
