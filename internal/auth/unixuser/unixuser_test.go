package unixuser

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheOutputOfID(t *testing.T) {
	for _, c := range []struct{ name, output, want string }{
		{"ann", "uid=5(ann) gid=6(staff) groups=6(staff),7(domain users (eu)),8,9(a,b)\n", "{ann 5 6 [6 7 8 9] [staff domain users (eu) a,b]}"},
		{"ann", "uid=5(ann) gid=6(staff) groups=7(admins (old) readers),8(team)\n", "{ann 5 6 [7 8] [staff admins (old) readers team]}"},
		{"ann", "uid=5(ann) gid=6(staff) groups=4,7(domain admins),6(staff) context=u:r:t\n", "{ann 5 6 [4 7 6] [staff domain admins]}"},
		{"ann", "uid=5(ann) gid=6 groups=6 context=unconfined_u:r:t:s0\n", "{ann 5 6 [6] []}"},
		{"ann", "uid=5(ann) gid=6(staff)\n", "{ann 5 6 [] [staff]}"},
		{"5", "uid=5(ann) gid=6(staff) groups=6(staff)\n", "no such user"},
		{"5", "uid=77(5) gid=6(staff) groups=6(staff)\n", "{5 77 6 [6] [staff]}"},
		{"ann", "uid=4294967295(ann) gid=6(staff)\n", "not valid"},
		{"ann", "", "no such user"},
	} {
		if got := fmt.Sprint(parseID(c.name, c.output)); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func FuzzParseID(f *testing.F) {
	f.Add("ann", "uid=5(ann) gid=6(staff) groups=6(staff),7\n")
	f.Fuzz(func(t *testing.T, name, output string) {
		if found, err := parseID(name, output); err == nil && !strings.Contains(output, fmt.Sprintf("%d(%s)", found.UID, found.Name)) {
			t.Errorf("got %+v", found)
		}
	})
}
