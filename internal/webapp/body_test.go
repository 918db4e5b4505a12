package webapp

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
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

func TestABodyIsReadInTheCharsetThatItDeclares(t *testing.T) {
	const declared = `<?xml version="1.0" encoding="ISO-8859-1"?>`
	inUTF16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(
		`<?xml version="1.0" encoding="UTF-16"?><app><name>café</name></app>`)
	read := func(kind, body string) (string, error) {
		var into struct {
			Name string `xml:"name"`
		}
		r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
		r.Header.Set("Content-Type", kind)
		err := ReadBody(r, "app", &into)
		return into.Name, err
	}
	for _, c := range [][2]string{
		{"application/xml", declared + "<app><name>caf\xe9</name></app>"},
		{"application/xml; charset=ISO-8859-1", declared + "<app><name>caf\xe9</name></app>"},
		{"application/xml; charset=UTF-8", declared + "<app><name>café</name></app>"},
		{"application/xml", inUTF16},
		{`Application/JSON; charset="iso-8859-1"`, "{\"name\": \"caf\xe9\"}"},
		{"application/json", "\ufeff" + `{"name": "café"}`},
	} {
		if got, err := read(c[0], c[1]); got != "café" {
			t.Errorf("%s, %q: got %q and %v", c[0], c[1], got, err)
		}
	}
	if _, err := read("application/json; charset=morse", "{}"); err == nil || StatusOf(err) != http.StatusUnsupportedMediaType {
		t.Errorf("got %v for an unknown charset", err)
	}
}
