package fair

import (
	"fmt"
	"strings"
	"testing"
)

func BenchmarkLoadQueues(b *testing.B) {
	for _, count := range []int{500, 5000} {
		b.Run(fmt.Sprint("queues=", count), func(b *testing.B) {
			var body strings.Builder
			for i := range count {
				fmt.Fprintf(&body, `<queue name="q%d"><weight>2</weight></queue>`, i)
			}
			for b.Loop() {
				if _, _, err := load(b, body.String()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
