package cli

import "testing"

func TestPrintable(t *testing.T) {
	got := printable("\x1b[2Jé\ta\r\nb\rc\u202e\x9b")
	if want := `\x1b[2Jé` + "\ta\n" + `b\rc\u202e` + "\ufffd"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestShellWord(t *testing.T) {
	for text, want := range map[string]string{"/tmp/a-1": "/tmp/a-1", "": "''", "it's $x": `'it'\''s $x'`} {
		if got := shellWord(text); got != want {
			t.Errorf("shellWord(%q) = %s, want %s", text, got, want)
		}
	}
}
