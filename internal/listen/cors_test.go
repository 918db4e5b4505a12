package listen

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"heddle/internal/conf"
)

// corsOutcome says what became of a request, in words. A method that starts with ? is asked about in a preflight request.
func corsOutcome(filters Filters, method, origin string) string {
	asked, isPreflight := strings.CutPrefix(method, "?")
	request := httptest.NewRequest(asked, "/ws/v1/cluster", nil)
	if isPreflight {
		request.Method = http.MethodOptions
		request.Header.Set("Access-Control-Request-Method", asked)
	}
	request.Header["Origin"] = []string{origin}
	var words []string
	note := func(word string, holds bool) {
		if holds {
			words = append(words, word)
		}
	}
	answer := httptest.NewRecorder()
	filters.wrap(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		note("served", true)
		note("trusted", FromTrustedPage(r))
	})).ServeHTTP(answer, request)
	note("readable", answer.Header().Get("Access-Control-Allow-Origin") != "")
	note("credentials", answer.Header().Get("Access-Control-Allow-Credentials") == "true")
	note("may-send", answer.Header().Get("Access-Control-Allow-Methods") == asked)
	return strings.Join(words, " ")
}

func corsReader(origins string, settings ...string) *conf.Reader {
	values := map[string]string{"web.cross-origin.enabled": "true", originsKey: origins}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		values[name] = value
	}
	return conf.FromMap(values).Reader()
}

func TestCORS(t *testing.T) {
	const tez, other, kerberos = "http://tez.example.com:8080", "https://other.example.org", "hadoop.http.authentication.type=kerberos"
	for _, c := range []struct{ origins, setting, method, origin, want string }{
		{"*", "web.cross-origin.enabled=false", "GET", tez, "served"},
		{"*", "", "GET", tez, "served readable credentials"},
		{"*", "", "GET", "", "served"},
		{"*", "", "GET", "null", "served"},
		{"null", "", "POST", "null", "served"},
		{"*", "", "POST", tez, "served"},
		{"*", "", "?POST", tez, "served"},
		{"*", "web.methods-allowed=GET,HEAD", "?GET", tez, "readable credentials may-send"},
		{"*", kerberos, "GET", tez, "served readable"},
		{"*," + tez, kerberos, "GET", tez, "served trusted readable credentials"},
		{tez, "", "GET", other, "served"},
		{tez, "", "GET", tez + "1", "served"},
		{tez, "", "?POST", tez, "readable credentials may-send"},
		{tez, "", "PUT", tez, "served"},
		{tez, corsPrefix + "allowed-methods=GET, put", "PUT", tez, "served trusted readable credentials"},
		{tez, "web.methods-allowed=GET,HEAD", "POST", tez, "readable credentials"},
		{"*.example.org", kerberos, "GET", other, "served readable credentials"},
		{"*.example.org", "", "GET", other + ".example.net", "served"},
		{"*.example.org", "", "POST", other, "served"},
		{`regex:http://\w+\.example\.com(:\d+)?`, "", "GET", tez, "served readable credentials"},
		{`regex:example`, "", "GET", tez, "served"},
	} {
		r := corsReader(c.origins, c.setting)
		if got := corsOutcome(ReadFilters(r, "web."), c.method, c.origin); got != c.want || r.Err() != nil {
			t.Errorf("%+v: got %q, %v", c, got, r.Err())
		}
	}
}

func TestMistakesInOriginsAreNamed(t *testing.T) {
	for origins, want := range map[string]string{
		"*": "any web page", "tez.example.com": "not an origin", "http://tez.example.com/": "not an origin", "regex:(?!a)": "look-around",
		"http://tez.example.com": "<nil> []",
	} {
		r := corsReader(origins)
		ReadFilters(r, "web.")
		if said := fmt.Sprintf("%v %v", r.Err(), r.Warnings()); !strings.Contains(said, want) {
			t.Errorf("%s: got %s, want %q", origins, said, want)
		}
	}
}

func FuzzOrigins(f *testing.F) {
	f.Add("*.example.com, regex:.*, null", "http://a.example.com")
	f.Fuzz(func(t *testing.T, origins, origin string) {
		filters := ReadFilters(corsReader(origins), "web.")
		if got := corsOutcome(filters, "GET", "null"); got != "served" {
			t.Errorf("a sandboxed page is %s", got)
		}
		corsOutcome(filters, "?POST", origin)
	})
}
