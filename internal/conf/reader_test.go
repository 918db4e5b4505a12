package conf

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestGetters(t *testing.T) {
	getters := map[string]func(*Reader) any{
		"string":  func(r *Reader) any { return r.String("k", "def") },
		"list":    func(r *Reader) any { return strings.Join(r.List("k", ""), "|") },
		"bool":    func(r *Reader) any { return r.Bool("k", false) },
		"int":     func(r *Reader) any { return r.Int("k", 7, -16, 100) },
		"float":   func(r *Reader) any { return r.Float("k", 0.5, 0, 1) },
		"millis":  func(r *Reader) any { return r.Millis("k", time.Second, time.Nanosecond) },
		"seconds": func(r *Reader) any { return r.Seconds("k", time.Minute, -time.Second) },
	}
	for _, tc := range []struct{ getter, text, want, problem string }{
		{"string", "\n a b \n", "a b", ""},
		{"list", " a,\n b c\r\n d,,", "a|b c|d", ""},
		{"bool", " TRUE\n", "true", ""},
		{"bool", "yes", "false", `warning k: "yes" is neither true nor false`},
		{"int", " 010 ", "10", ""},
		{"int", "-0x10", "-16", ""},
		{"int", " ", "7", ""},
		{"int", "8g", "7", `k: "8g" is not a whole number`},
		{"int", "-17", "7", "-17 is too small; use -16 or more"},
		{"int", "99999999999999999999", "7", "too large; use 100 or less"},
		{"float", "0.8f", "0.8", ""},
		{"float", "NaN", "0.5", "not a number"},
		{"float", "f", "0.5", "not a number"},
		{"float", "0,8", "0.5", "not a number"},
		{"millis", "1500", "1.5s", ""},
		{"millis", "0", "1s", "use 1 or more"},
		{"millis", "9223372036854775807", "1281023h53m38.427s", ""},
		{"seconds", "-1", "-1s", ""},
		{"seconds", "", "1m0s", ""},
		{"seconds", "5m", "1m0s", "not a whole number of seconds"},
	} {
		r := FromMap(map[string]string{"k": tc.text}).Reader()
		got, problem := fmt.Sprint(getters[tc.getter](r)), ""
		if err := r.Err(); err != nil {
			problem = err.Error()
		}
		for _, w := range r.Warnings() {
			problem += "warning " + w.Error()
		}
		if got != tc.want || !strings.Contains(problem, tc.problem) || tc.problem == "" && problem != "" {
			t.Errorf("%+v: got %s, %q", tc, got, problem)
		}
	}
}

func TestEveryErrorIsCollected(t *testing.T) {
	r := load(t, files{"yarn-site.xml": site(prop("a", "x"), prop("b", "9"))}).Reader()
	r.Int("a", 0, 0, 1)
	r.Int("b", 0, 0, 1)
	wantError(t, r.Err(), `yarn-site.xml:2: a: "x" is not a whole number; write the number alone, without a unit
yarn-site.xml:3: b: 9 is too large; use 1 or less`)
}
