package yarn

import (
	"strings"
	"testing"
	"time"
)

func TestParseTags(t *testing.T) {
	for text, want := range map[string]SchedulingTags{
		"etl,heddle.other=x":                              {},
		"heddle.gang=4,heddle.gang=04":                    {Gang: 4},
		" Heddle.Gang = 4 ,heddle.gang-rack=REQUIRED":     {Gang: 4, Rack: RackRequired},
		"heddle.gang-rack=preferred,heddle.time-limit=90": {Rack: RackPreferred, TimeLimit: 90 * time.Second},
	} {
		if got, err := ParseTags(strings.Split(text, ",")); got != want || err != nil {
			t.Errorf("%q is %+v, %v; want %+v", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"heddle.gang":                 `"heddle.gang" is malformed: write heddle.gang=N`,
		"heddle.gang=0":               "from 1 to 100000",
		"heddle.gang=100001":          "from 1 to 100000",
		"heddle.gang=four":            `"heddle.gang=four" is malformed`,
		"heddle.gang:4":               "the scheduler's tags are",
		"heddle.gang-rack=yes":        "heddle.gang-rack=preferred or heddle.gang-rack=required",
		"heddle.time-limit=1h":        "a number of seconds",
		"heddle.gang=2,heddle.gang=3": `"heddle.gang=2" and "heddle.gang=3" disagree`,
	} {
		if _, err := ParseTags(strings.Split(text, ",")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func FuzzTags(f *testing.F) {
	f.Add("heddle.gang=4,heddle.gang-rack=required,heddle.time-limit=60,etl")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, _ := ParseTags(strings.Split(text, ","))
		if again, err := ParseTags(parsed.Tags()); again != parsed || err != nil {
			t.Errorf("%+v is read back as %+v, %v", parsed, again, err)
		}
	})
}
