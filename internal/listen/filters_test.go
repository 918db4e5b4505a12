package listen

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"heddle/internal/conf"
)

func readFilters(settings ...string) (Filters, error) {
	values := map[string]string{}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		values["web."+name] = value
	}
	r := conf.FromMap(values).Reader()
	return ReadFilters(r, "web."), r.Err()
}

func TestFilters(t *testing.T) {
	const csrf, browser = "rest-csrf.enabled=true", "Mozilla/5.0 (X11)"
	for _, c := range []struct {
		settings              []string
		method, agent, header string
		want                  int
	}{
		{nil, "POST", browser, "", 200},
		{[]string{"methods-allowed=GET,HEAD"}, "GET", "curl", "", 200},
		{[]string{"methods-allowed=GET,HEAD"}, "POST", "curl", "", 405},
		{[]string{"methods-allowed=get, put"}, "PUT", "curl", "", 200},
		{[]string{"methods-allowed=ALL"}, "DELETE", "curl", "", 200},
		{[]string{csrf}, "PUT", browser, "", 400},
		{[]string{csrf}, "PUT", browser, "x-xsrf-header", 200},
		{[]string{csrf}, "PUT", "curl Mozilla", "", 200},
		{[]string{csrf}, "GET", browser, "", 200},
		{[]string{csrf, "rest-csrf.methods-to-ignore=HEAD"}, "GET", browser, "", 400},
		{[]string{csrf, "rest-csrf.custom-header=X-Own"}, "PUT", browser, "X-XSRF-Header", 400},
		{[]string{csrf, "rest-csrf.custom-header=X-Own"}, "PUT", browser, "X-Own", 200},
		{[]string{csrf, "rest-csrf.browser-useragents-regex=.*"}, "PUT", "curl", "", 400},
	} {
		request := httptest.NewRequest(c.method, "/", nil)
		request.Header.Set("User-Agent", c.agent)
		if c.header != "" {
			request.Header.Set(c.header, "")
		}
		served := false
		answer := httptest.NewRecorder()
		handler := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { served = true })
		must(readFilters(c.settings...)).wrap(handler).ServeHTTP(answer, request)
		if answer.Code != c.want || served != (c.want == 200) {
			t.Errorf("%+v: got %d, served %t", c, answer.Code, served)
		}
		if got := answer.Header().Get("X-Frame-Options"); got != "SAMEORIGIN" {
			t.Errorf("%+v: X-Frame-Options is %q", c, got)
		}
	}
}

func TestAMistypedFilterIsAnError(t *testing.T) {
	for _, setting := range []string{
		"methods-allowed=GET HEAD", "methods-allowed=,", "rest-csrf.enabled=yes", "rest-csrf.browser-useragents-regex=(",
		"xfs-filter.xframe-options=never",
	} {
		name, _, _ := strings.Cut(setting, "=")
		if _, err := readFilters(setting); !strings.HasPrefix(fmt.Sprint(err), "web."+name+": ") {
			t.Errorf("%s: got %v", setting, err)
		}
	}
}

func TestAChangeThroughTheProxyIsRefused(t *testing.T) {
	for method, want := range map[string]int{"GET": http.StatusNotFound, "POST": http.StatusForbidden} {
		request := httptest.NewRequest(method, "/", nil)
		request.Header.Set("Via", ProxyVia)
		answer := httptest.NewRecorder()
		Filters{}.wrap(http.NotFoundHandler()).ServeHTTP(answer, request)
		if answer.Code != want {
			t.Errorf("%s: got %d", method, answer.Code)
		}
	}
}
