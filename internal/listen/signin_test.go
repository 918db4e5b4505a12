package listen

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestAJavaClientNamesItsUserOnce(t *testing.T) {
	handler := signIn(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.URL.Query().Encode())
	}))
	send := func(method, target string, cookies ...*http.Cookie) *httptest.ResponseRecorder {
		reply, request := httptest.NewRecorder(), httptest.NewRequest(method, target, nil)
		for _, cookie := range cookies {
			request.AddCookie(cookie)
		}
		handler.ServeHTTP(reply, request)
		return reply
	}
	if reply := send("OPTIONS", "/ws/x"); reply.Code != http.StatusOK || len(reply.Result().Cookies()) > 0 {
		t.Errorf("a handshake without a name got %d, %v", reply.Code, reply.Header())
	}
	cookies := send("OPTIONS", "/ws/x?user.name=a%22%3Bb").Result().Cookies()
	for target, want := range map[string]string{
		"/ws/x?size=1": "size=1&user.name=a%22%3Bb", "/ws/x?user.name=bob": "user.name=bob", "/proxy/x": "",
	} {
		if got := send("GET", target, cookies...).Body.String(); got != want {
			t.Errorf("%s was seen as %q, want %q", target, got, want)
		}
	}
}

func TestAFilterThatCannotBeReadIsNotDropped(t *testing.T) {
	for target, want := range map[string]int{"/ws/x?name=top5%": 400, "/ws/x?user=a;b": 400, "/ws/x?name=5%25%3B": 404, "/proxy/x?a;b": 404} {
		reply := httptest.NewRecorder()
		signIn(http.NotFoundHandler()).ServeHTTP(reply, httptest.NewRequest(http.MethodGet, target, nil))
		if reply.Code != want {
			t.Errorf("%s got %d, want %d", target, reply.Code, want)
		}
	}
}
