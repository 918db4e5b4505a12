package capacity

import (
	"fmt"
	"strings"
	"testing"
)

func BenchmarkLoadQueues(b *testing.B) {
	for _, count := range []int{500, 5000} {
		b.Run(fmt.Sprint("queues=", count), func(b *testing.B) {
			var names, settings []string
			for i := range count {
				names, settings = append(names, fmt.Sprint("q", i)), append(settings, fmt.Sprintf("root.q%d.capacity=1w", i))
			}
			text := strings.Join(append(settings, "root.queues="+strings.Join(names, ",")), ";")
			for b.Loop() {
				if _, _, errs := loadLines(b, text); errs != "" {
					b.Fatal(errs)
				}
			}
		})
	}
}
