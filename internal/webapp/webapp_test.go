package webapp

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

func get(h http.Handler, path string) (status int, body string) {
	answer := httptest.NewRecorder()
	h.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
	return answer.Code, answer.Body.String()
}

func TestConfMasksSecretsWhereverTheyGo(t *testing.T) {
	c := conf.FromMap(map[string]string{
		"ssl.server.keystore.password": "hunter22", "fs.s3a.secret.key": "hunter33", "our.pin": "hunter44", conf.SensitiveKey: `\.pin$`,
		"copied": "-Dp=${ssl.server.keystore.password}", "url": "postgres://ann:hunter55@db/x", "opts": "-Djavax.password=hunter66",
		"plain": "<kept>",
	})
	route := ReadConf(c, c.Reader())
	for path, want := range map[string]string{
		"/conf": "<value>&lt;kept&gt;</value>", "/conf?format=json": `"key":"plain"`,
		"/conf?name=copied": "redacted", "/conf?name=nothing": "not found",
	} {
		if _, body := get(route, path); strings.Contains(body, "hunter") || !strings.Contains(body, want) {
			t.Errorf("%s gives %s, want %s and no secret", path, body, want)
		}
	}
}

func TestConfSaysWhichPropertiesAreFinal(t *testing.T) {
	dir := t.TempDir()
	const site = `<configuration><property name="fixed" value="1" final="true"/><property name="free" value="2"/></configuration>`
	if err := os.WriteFile(filepath.Join(dir, "yarn-site.xml"), []byte(site), 0o644); err != nil {
		t.Fatal(err)
	}
	c, err := conf.Load(dir, nil)
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"/conf?name=fixed": "<final>true</final>", "/conf?name=free": "<final>false</final>", "/conf?name=fixed&format=json": `"isFinal":true`,
	} {
		if _, body := get(ReadConf(c, c.Reader()), path); !strings.Contains(body, want) {
			t.Errorf("%s gives %s, want %s", path, body, want)
		}
	}
}

func TestABadPatternOfSecretsIsRefused(t *testing.T) {
	c := conf.FromMap(map[string]string{conf.SensitiveKey: "(?<!x)pin"})
	r := c.Reader()
	ReadConf(c, r)
	if r.Err() == nil || !strings.Contains(r.Err().Error(), conf.SensitiveKey) {
		t.Errorf("got %v", r.Err())
	}
}

func TestBeansAreSelectedAsInJava(t *testing.T) {
	route := JMX("RM", func() []Object {
		return []Object{Bean("RM", "Queue,q0=root", Object{"Apps": 1, "MB": 2}), Bean("RM", "Queue,q0=root,q1=a", Object{"Apps": 3})}
	})
	for query, want := range map[string]int{
		"": 3, "qry=Hadoop:*": 3, "qry=java.lang:*": 0, "qry=Hadoop:name=Queue,*": 2, "qry=Hadoop:q0=root,name=Queue,service=RM": 1,
		"qry=Hadoop:service=*,name=Jvm*": 1, "get=Hadoop:service=RM,name=Queue,q0=root::Apps": 1,
	} {
		if status, body := get(route, "/jmx?"+query); status != 200 || strings.Count(body, "modelerType") != want {
			t.Errorf("%s gives %d %s, want %d beans", query, status, body, want)
		}
	}
	for query, want := range map[string]int{"qry=nonsense": 400, "get=Hadoop:*": 400, "get=Hadoop:*::Nothing": 404} {
		if status, _ := get(route, "/jmx?"+query); status != want {
			t.Errorf("%s gives %d, want %d", query, status, want)
		}
	}
}

func TestALabelStaysText(t *testing.T) {
	_, body := get(Prometheus(func(m *Metrics) { m.Family("x_total", "Things.").Add(2, "queue", "a\"\n\\") }), "/metrics")
	if want := "# HELP x_total Things.\n# TYPE x_total counter\n" + `x_total{queue="a\"\n\\"} 2` + "\n"; !strings.HasPrefix(body, want) {
		t.Errorf("got %s, want %s", body, want)
	}
}

func TestAScrapeIsNeitherSniffedNorCached(t *testing.T) {
	answer := httptest.NewRecorder()
	Prometheus(func(*Metrics) {})(answer, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	header := answer.Result().Header
	for name, want := range map[string]string{"X-Content-Type-Options": "nosniff", "Cache-Control": "no-cache"} {
		if got := header.Get(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestOnlyTheCallersFaultIsABadRequest(t *testing.T) {
	for kind, want := range map[yarn.Kind]int{yarn.ErrRefused: http.StatusBadRequest, yarn.ErrInternal: http.StatusInternalServerError} {
		if got := StatusOf(kind.Errorf("no")); got != want {
			t.Errorf("%v gives %d, want %d", kind, got, want)
		}
	}
}
