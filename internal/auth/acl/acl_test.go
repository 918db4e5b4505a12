package acl

import (
	"testing"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

func TestParse(t *testing.T) {
	ann := User{Name: "ann", Groups: []string{"ops", "dev"}, RealUser: "hive"}
	for _, tc := range []struct {
		text, reads string
		allowsAnn   bool
	}{
		{"*", "everyone", true},
		{" * ", "everyone", true},
		{"bob *", "everyone", true},
		{"bob,*", "users *, bob", false},
		{" ", "nobody", false},
		{"", "nobody", false},
		{"bob,ann,bob", "users ann, bob", true},
		{" ann", "group ann", false},
		{"bob, ann", "user bob and group ann", false},
		{"bob qa, dev", "user bob and groups dev, qa", true},
		{"bob,\n\tann\n", "users ann, bob", true},
		{"hive", "user hive", false},
		{"~hive", "user ~hive", true},
		{"ANN", "user ANN", false},
	} {
		if l := Parse(tc.text); l.String() != tc.reads || l.Allows(ann) != tc.allowsAnn {
			t.Errorf("%q reads %q and allows ann: %t; want %q, %t", tc.text, l, l.Allows(ann), tc.reads, tc.allowsAnn)
		}
	}
	if Parse("~").Allows(User{Name: "ann"}) {
		t.Error("~ admits a user whom nobody impersonates")
	}
}

func TestUnion(t *testing.T) {
	if got := Parse("b g").Union(Parse("a,b h")).String(); got != "users a, b and groups g, h" {
		t.Errorf("got %s", got)
	}
	if !Parse(" ").Union(Everyone()).IsEveryone() {
		t.Error("nobody and everyone is not everyone")
	}
}

func TestRules(t *testing.T) {
	r := conf.FromMap(map[string]string{"yarn.acl.enable": "true", "yarn.admin.acl": " ops"}).Reader()
	rules := ReadRules(r, "yarn")
	lists := yarn.AppACLs{View: new("viewer")}
	for _, tc := range []struct {
		user User
		want [3]bool // admin, view, modify
	}{
		{User{Name: "yarn"}, [3]bool{true, true, true}},
		{User{Name: "ann", Groups: []string{"ops"}}, [3]bool{true, true, true}},
		{User{Name: "owner"}, [3]bool{false, true, true}},
		{User{Name: "viewer"}, [3]bool{false, true, false}},
		{User{Name: "ops"}, [3]bool{}},
	} {
		u := tc.user
		if got := [3]bool{rules.IsAdmin(u), rules.MayView(u, "owner", lists), rules.MayModify(u, "owner", lists)}; got != tc.want {
			t.Errorf("%s: got %v, want %v", u.Name, got, tc.want)
		}
	}
	rules.Enabled = false
	if u := (User{Name: "stranger"}); !rules.MayModify(u, "owner", lists) || rules.IsAdmin(u) {
		t.Error("with lists off, a stranger may modify applications but is still no administrator")
	}
}

func TestListsThatEveryoneOverridesGetAWarning(t *testing.T) {
	r := conf.FromMap(map[string]string{"yarn.acl.enable": "true"}).Reader()
	ReadRules(r, "yarn")
	if len(r.Warnings()) != 1 {
		t.Errorf("warnings: %v", r.Warnings())
	}
}
