package webapp

import (
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"heddle/internal/yarn"
)

func answerOf(a Answer, accept string) *httptest.ResponseRecorder {
	request, answer := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
	request.Header.Set("Accept", accept)
	Route(func(*http.Request) (Answer, error) { return a, nil }).ServeHTTP(answer, request)
	return answer
}

func FuzzAStreamIsTheSameAsAnObject(f *testing.F) {
	negativeZero := float32(math.Copysign(0, -1))
	for i, number := range []float32{0, 100, -1, 0.1, 33.333332, 1e-6, 9e-7, 1 << 24, 1<<24 + 2, 1e20, 1e21, negativeZero} {
		long := strings.Repeat("long", chunkSize)
		texts := []string{"", "plain", "<b>&'\"\\", "line\r\n\ttab\x00\x7f", "é\u2028\uFFFE", "bad \xff\xfe", long}
		f.Add(texts[i%len(texts)], number, uint8(i%4), i%3 == 0)
	}
	f.Fuzz(func(t *testing.T, text string, number float32, count uint8, bare bool) {
		if math.IsNaN(float64(number)) || math.IsInf(float64(number), 0) {
			t.Skip("JSON has no such number")
		}
		items := make([]int, count)
		body := List("queue", items, func(int) Object {
			return Object{"empty": Object{}, "number": number, "texts": []string{text, "b"}, "type": "leaf", "yes": true}
		})
		body["text"], body["value"], body["whole"] = text, Object{"a": []int{1, 2}}, Object{"n": -7}
		stream := func(e *Encoder) error {
			e.List("queue")
			for range items {
				e.Item()
				e.Subclass("leaf")
				e.Object("empty", nil)
				e.Texts("none", nil)
				e.Float("number", number)
				e.Texts("texts", []string{text, "b"})
				e.Type("leaf")
				e.Bool("yes", true)
				e.Close()
			}
			e.EndList()
			e.Text("text", text)
			e.Value("value", body["value"])
			e.Object("whole", e.Fragment(func(e *Encoder) { e.Int("n", -7) }))
			return nil
		}
		for _, accept := range []string{"application/json", "application/xml"} {
			got := answerOf(Answer{Root: "r", Bare: bare, Stream: stream}, accept)
			want := answerOf(Answer{Root: "r", Bare: bare, Body: body}, accept)
			if got.Body.String() != want.Body.String() || got.Header().Get("Content-Type") != want.Header().Get("Content-Type") {
				t.Errorf("got  %.500s\nwant %.500s", got.Body, want.Body)
			}
		}
	})
}

func TestAQuotedListIsJSONInAString(t *testing.T) {
	const text = "a \"quote\", a \\ and <é>\n"
	for _, count := range []int{0, 1, 10_000} {
		answer := answerOf(Answer{Bare: true, Stream: func(e *Encoder) error {
			return e.QuotedList("List", func(list *Encoder) error {
				for range count {
					list.Item()
					list.Text("Text", text)
					list.Close()
				}
				return nil
			})
		}}, "")
		var outer struct{ List string }
		var inner []struct{ Text string }
		if err := json.Unmarshal(answer.Body.Bytes(), &outer); err != nil {
			t.Fatal(err)
		}
		err := json.Unmarshal([]byte(outer.List), &inner)
		if err != nil || len(inner) != count || count > 0 && inner[count-1].Text != text {
			t.Errorf("got %d of %d items, and %v", len(inner), count, err)
		}
	}
}

func TestAFailedStreamNeverLooksWhole(t *testing.T) {
	failAfter := func(fields int) (status int, body []byte, err error) {
		server := httptest.NewServer(Route(func(*http.Request) (Answer, error) {
			return Answer{Root: "r", Stream: func(e *Encoder) error {
				for range fields {
					e.Text("field", "value")
				}
				return yarn.ErrInternal.Errorf("the disk broke")
			}}, nil
		}))
		defer server.Close()
		response, err := server.Client().Get(server.URL)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, err = io.ReadAll(response.Body)
		return response.StatusCode, body, err
	}
	status, body, err := failAfter(10)
	if status != http.StatusInternalServerError || !strings.HasPrefix(string(body), `{"RemoteException"`) || err != nil {
		t.Errorf("before the first chunk: got %d %s, %v; want a refusal alone", status, body, err)
	}
	if _, body, err = failAfter(chunkSize); !errors.Is(err, io.ErrUnexpectedEOF) || json.Valid(body) {
		t.Errorf("after it: got %v, want a broken connection and a broken document", err)
	}
}
