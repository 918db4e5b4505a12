package wire

import (
	"fmt"
	"testing"

	"heddle/internal/yarn"
)

func BenchmarkDecodeAsks(b *testing.B) {
	for _, count := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint("asks=", count), func(b *testing.B) {
			var request yarn.AllocateRequest
			for i := range count {
				request.Asks = append(request.Asks, yarn.ResourceRequest{ResourceName: fmt.Sprint("host", i), Count: 1, Size: yarn.Size(1024, 1)})
			}
			data, err := Allocate.Request.Marshal(testTypes, request)
			for err == nil && b.Loop() {
				_, err = Allocate.Request.Unmarshal(testTypes, data)
			}
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}
