package executor

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"syscall"
	"time"

	"heddle/internal/conf"
	"heddle/internal/listen"
)

const (
	// ClassKey chooses the executor. Its values are DefaultClass and LinuxClass.
	ClassKey     = listen.ExecutorKey
	DefaultClass = "org.apache.hadoop.yarn.server.nodemanager.DefaultContainerExecutor"
	LinuxClass   = "org.apache.hadoop.yarn.server.nodemanager.LinuxContainerExecutor"

	nonsecure     = "yarn.nodemanager.linux-container-executor.nonsecure-mode."
	keyLimitUsers = nonsecure + "limit-users"
	keyLocalUser  = nonsecure + "local-user"
	keyPattern    = nonsecure + "user-pattern"

	defaultPattern = `^[_.A-Za-z0-9][-@_.A-Za-z0-9]{0,255}?[$]?$`
)

// The keys of container-executor.cfg.
const (
	keyMinUID  = "min.user.id"
	keyBanned  = "banned.users"
	keyAllowed = "allowed.system.users"
)

// Settings say whom containers run as. With the zero value that is the node's own user.
type Settings struct {
	AsOwners bool // the executor is LinuxContainerExecutor
	RootOnly bool // Kerberos is on, and containers run as root, so none may be that of a user of this machine
	File     File

	secure     bool // Kerberos has proved each application's owner
	limitUsers bool
	localUser  string
	pattern    *regexp.Regexp
	accountTTL time.Duration

	minUID          uint32
	banned, allowed []string
}

// ReadSettings reads the executor's settings and its file. defaultClass counts if the settings name none. The error is about
// the file.
func ReadSettings(r *conf.Reader, defaultClass string) (Settings, error) {
	s := Settings{accountTTL: r.Seconds("hadoop.security.groups.cache.secs", 300*time.Second, 0)}
	switch class := cmp.Or(r.String(ClassKey, ""), defaultClass); class {
	case DefaultClass:
	case LinuxClass:
		s.AsOwners = true
	default:
		r.Fail(ClassKey, fmt.Sprintf("%.200q is not an executor that Heddle has", class), "write "+LinuxClass+", or remove the setting")
	}
	var err error
	s.File, err = readFile(r.Config().Path(FileName))
	if !s.AsOwners {
		if err != nil { // Hadoop would not open the file, so the node starts
			r.Warn(ClassKey, err.Error(), "")
		}
		return s, nil
	}
	if err != nil {
		return s, err
	}
	s.secure = r.UsesKerberos()
	s.limitUsers = r.Protection(keyLimitUsers, true)
	s.localUser = cmp.Or(r.String(keyLocalUser, ""), "nobody")
	pattern := cmp.Or(r.String(keyPattern, ""), defaultPattern)
	s.pattern, err = regexp.Compile("^(?:" + pattern + ")$")
	if err != nil {
		r.Fail(keyPattern, err.Error(), "write a regular expression in the syntax of RE2")
	}
	return s, s.readUserRules()
}

func (s *Settings) readUserRules() error {
	s.banned = conf.SplitList(cmp.Or(s.File.Get("", keyBanned), "yarn,mapred,hdfs,bin"))
	s.allowed = conf.SplitList(s.File.Get("", keyAllowed))
	text := cmp.Or(s.File.Get("", keyMinUID), "1000")
	minUID, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return s.File.Error("", keyMinUID, fmt.Sprintf("%.40q is not a uid", text), "write a number such as 1000")
	}
	s.minUID = uint32(minUID)
	return nil
}

// SharedUser is the one Unix user who runs all containers, or "" if there is no such user but the node's own.
func (s Settings) SharedUser() string {
	if s.AsOwners && !s.secure && s.limitUsers {
		return s.localUser
	}
	return ""
}

// PrepareProcess comes before the node starts any program or makes any directory. Under either executor, it keeps the node's
// capabilities from its children.
func (s Settings) PrepareProcess() error {
	if s.AsOwners {
		syscall.Umask(0o022) // users must be able to reach their directories and the PUBLIC resources, and to change no other
	}
	// Under the default executor, containers can change all of the node's directories, and so could choose whom it acts as.
	keepsPrivileges := s.AsOwners || os.Geteuid() == 0
	return limitCapabilities(keepsPrivileges)
}

// Check returns why this process cannot run containers as their owners, if the settings ask for that.
func (s Settings) Check() *conf.Error {
	if !s.AsOwners {
		return nil
	}
	refusal := func(key string, err error, fix string) *conf.Error {
		return &conf.Error{At: conf.Property{Name: key}, Problem: err.Error(), Fix: fix, OnThisMachine: true}
	}
	if fix, err := checkSystem(); err != nil {
		return refusal(ClassKey, err, fix)
	}
	if err := s.File.checkWriters(); err != nil {
		return refusal(ClassKey, err, "give it to root, with mode 0644")
	}
	if s.SharedUser() != "" {
		if _, err := New(s).UserFor(""); err != nil {
			return refusal(keyLocalUser, err, "")
		}
	}
	return nil
}
