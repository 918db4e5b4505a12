package ws

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func readList(entries int) (int, error) {
	var into struct {
		Items []string `xml:"item"`
	}
	r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(`{"item": [0`+strings.Repeat(",0", entries-1)+"]}"))
	r.Header.Set("Content-Type", "application/json")
	err := ReadBody(r, "list", &into)
	return len(into.Items), err
}

func TestABodyOfTooManyValuesIsRefused(t *testing.T) {
	if n, err := readList(maxValues + 2); n != 0 || err == nil || StatusOf(err) != http.StatusRequestEntityTooLarge {
		t.Errorf("read %d values, with %v", n, err)
	}
}

func BenchmarkReadBody(b *testing.B) {
	for _, entries := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint("values=", entries), func(b *testing.B) {
			for b.Loop() {
				if n, err := readList(entries); n != entries || err != nil {
					b.Fatal(n, err)
				}
			}
		})
	}
}
