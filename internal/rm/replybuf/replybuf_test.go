package replybuf

import (
	"testing"

	"heddle/internal/yarn"
)

func sameMemory(a, b []yarn.Container) bool { return &a[:1][0] == &b[:1][0] }

func TestMemoryIsReusedOnlyOnceEveryCopyIsReleased(t *testing.T) {
	var b Buffers
	response := yarn.AllocateResponse{Allocated: make([]yarn.Container, 8)}
	b.Keep(&response, nil)
	copies := []yarn.AllocateResponse{b.Lend(&response), b.Lend(&response)}
	for i, lent := range copies {
		if sameMemory(b.Spare().Containers(8), response.Allocated) {
			t.Fatalf("the list is reused after %d of 2 releases", i)
		}
		lent.Release()
	}
	if list := b.Spare().Containers(8); len(list) != 0 || !sameMemory(list, response.Allocated) {
		t.Error("the list is not reused, empty, after both releases")
	}
}

func TestAListOfAnotherSizeGetsNewMemory(t *testing.T) {
	var b Buffers
	response := yarn.AllocateResponse{Allocated: make([]yarn.Container, 1000)}
	b.Keep(&response, nil)
	for _, count := range []int{1, 1001} {
		if list := b.Spare().Containers(count); cap(list) < count || sameMemory(list, response.Allocated) {
			t.Errorf("a list for %d has capacity %d, or is the old one", count, cap(list))
		}
	}
}
