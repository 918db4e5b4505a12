package logagg

import (
	"testing"

	"heddle/internal/conf"
)

func TestALogServerNeedsAPlainURL(t *testing.T) {
	for text, want := range map[string]LogServer{
		" http://history:19888/jobhistory/logs/\n": "http://history:19888/jobhistory/logs",

		"history:19888/jobhistory/logs": "", "http://ann:secret@history/logs": "", "http://history/logs?a=b": "", "http://${host}/logs": "",
	} {
		r := conf.FromMap(map[string]string{"yarn.log.server.url": text}).Reader()
		if got := readLogServer(r); got != want || (len(r.Warnings()) == 0) != (want != "") {
			t.Errorf("%q gives %q and %v", text, got, r.Warnings())
		}
	}
}
