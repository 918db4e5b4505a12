package executor

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"heddle/internal/conf"
)

func ok(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func readWith(t *testing.T, file string, overrides ...string) (Settings, error) {
	dir := t.TempDir()
	ok(t, os.WriteFile(filepath.Join(dir, FileName), []byte(file), 0o644), conf.Write(filepath.Join(dir, "yarn-site.xml"), nil))
	c, err := conf.Load(dir, overrides)
	ok(t, err)
	r := c.Reader()
	s, err := ReadSettings(r, LinuxClass)
	return s, errors.Join(err, r.Err())
}

func fakeAccount(name string) (*User, error) {
	uid, found := map[string]uint32{"root": 0, "www": 33, "ann": 61001, "hdfs": 61002, "nobody": 65534}[strings.ToLower(name)]
	if !found {
		return nil, errNoAccount
	}
	return &User{Name: strings.ToLower(name), UID: uid}, nil
}

func TestWhomContainersRunAs(t *testing.T) {
	const anyone = keyLimitUsers + "=false"
	for _, c := range []struct{ file, setting, owner, want string }{
		{"", ClassKey + "=" + DefaultClass, "ann", "the node"},
		{"", anyone, "ann", "uid 61001"},
		{"", keyLimitUsers + "=true", "ann", "uid 65534"},
		{"", keyLocalUser + "=ann", "anyone", "uid 61001"},
		{"", "hadoop.security.authentication=Kerberos", "ann", "uid 61001"},
		{"", anyone, "carl", `"carl": it has no account on this node`},
		{"", anyone, "ann smith", "does not match " + keyPattern},
		{"", anyone, "hdfs", "among the banned.users"},
		{"", anyone, "HDFS", "among the banned.users"},
		{"", anyone, "www", "its uid 33 is below min.user.id, which is 1000"},
		{"min.user.id=30", anyone, "www", "uid 33"},
		{"\ufeffallowed.system.users = bin, www # a comment\r\n", anyone, "www", "uid 33"},
		{"allowed.system.users=www\nbanned.users=www", anyone, "www", "among the banned.users"},
		{"banned.users=ann", anyone, "hdfs", "uid 61002"},
		{"banned.users=#none", anyone, "hdfs", "among the banned.users"},
		{"[docker]\nmin.user.id=0", anyone, "www", "below min.user.id"},
		{"min.user.id=0\nallowed.system.users=root", anyone, "root", "no container runs as root"},
	} {
		s, err := readWith(t, c.file, c.setting)
		ok(t, err)
		e := New(s)
		e.lookUp = fakeAccount
		got := "the node"
		if found, err := e.UserFor(c.owner); err != nil {
			got = err.Error()
		} else if found != nil {
			got = fmt.Sprint("uid ", found.UID)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestNoContainerRunsAsTheNodesOwnUser(t *testing.T) {
	if err := (Settings{}).checkPermitted("svc", &User{UID: uint32(os.Geteuid())}); err == nil {
		t.Error("the node's own uid is permitted")
	}
}

func TestBadSettingsNameTheirPlace(t *testing.T) {
	for _, c := range []struct{ file, setting, want string }{
		{"\nmin.user.id=many", "a=b", FileName + `:2: min.user.id: "many" is not a uid`},
		{"banned.users ann", "a=b", FileName + ":1: this line is not understood"},
		{strings.Repeat("#", maxFileBytes+1), "a=b", "more than 1048576 bytes"},
		{"", ClassKey + "=com.example.Executor", "not an executor that Heddle has"},
		{"", keyLimitUsers + "=no", "neither true nor false"},
		{"", keyPattern + "=(", "RE2"},
	} {
		if _, err := readWith(t, c.file, c.setting); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestAFileThatOthersCanChangeIsRefused(t *testing.T) {
	s, err := readWith(t, "min.user.id=500")
	ok(t, err, s.File.checkWriters(), os.Chmod(s.File.path, 0o666))
	if s.File.checkWriters() == nil {
		t.Error("a file of mode 0666 is accepted")
	}
}

func TestAnAccountIsLookedUpOnce(t *testing.T) {
	s, err := readWith(t, "")
	ok(t, err)
	e := New(s)
	calls := 0
	e.lookUp = func(name string) (*User, error) {
		calls++
		return fakeAccount(name)
	}
	for _, owner := range []string{"ann", "bob"} {
		_, err := e.UserFor(owner)
		ok(t, err)
	}
	if calls != 1 {
		t.Errorf("nobody was looked up %d times", calls)
	}
}

func TestTheSystemsAccounts(t *testing.T) {
	self, err := user.Current()
	if err != nil {
		t.Skip("this user has no account: ", err)
	}
	found, err := lookUpAccount(self.Username)
	if err != nil || int(found.UID) != os.Getuid() {
		t.Errorf("%s is %+v, %v", self.Username, found, err)
	}
	for _, name := range []string{"no-such-user-here", "--help", self.Uid} {
		if found, err := lookUpAccount(name); !errors.Is(err, errNoAccount) {
			t.Errorf("%s is %+v, %v", name, found, err)
		}
	}
}

func FuzzParseFile(f *testing.F) {
	f.Add("min.user.id=5 # a\n[docker]\n  module.enabled = true\n[")
	f.Fuzz(func(t *testing.T, text string) {
		file, _ := parseFile("f", text)
		for section := range file.sections {
			for key, value := range file.Section(section) {
				if key == "" || value == "" || strings.ContainsAny(key+value, "#\n") {
					t.Errorf("%q has the value %q", key, value)
				}
			}
		}
	})
}
