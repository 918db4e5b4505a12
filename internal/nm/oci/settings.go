package oci

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"

	"heddle/internal/bom"
	"heddle/internal/conf"
	"heddle/internal/nm/executor"
	"heddle/internal/nm/image"
	"heddle/internal/registry"
)

const (
	prefix = "yarn.nodemanager.runtime.linux."
	// AllowedKey lists the values that YARN_CONTAINER_RUNTIME_TYPE may have.
	AllowedKey    = prefix + "allowed-runtimes"
	keyType       = prefix + "type"
	keySeccomp    = prefix + "runc.seccomp-profile"
	keyAllowFiles = "heddle.nodemanager.images.allow-files"

	// These are in container-executor.cfg.
	keyTrusted = "docker.trusted.registries"
	keyBinary  = "runc.binary"
)

// The values of YARN_CONTAINER_RUNTIME_TYPE.
const (
	typeHost   = "default"
	typeDocker = "docker"
	typeRunc   = "runc"
)

// Settings say which containers may run in images. With the zero value, none may.
type Settings struct {
	// ImpliedMounts, if set, returns the directories of the host that a container with that environment needs to read.
	ImpliedMounts func(env map[string]string) []string

	hostRefused bool
	defaultType string
	families    map[string]*family // of the types that are allowed

	trusted    []string
	allowFiles bool
	binary     string // empty to take crun or runc from PATH
	seccomp    *specs.LinuxSeccomp
	store      image.Settings
	confDir    string
	hasRules   bool // container-executor.cfg has a section for images
}

// A family is the settings of one of Hadoop's two runtimes for images. They differ in little but their names.
type family struct {
	name           string // typeDocker or typeRunc
	disabled       bool
	defaultImage   string
	defaultMounts  []mount
	readable       []pathRule
	writable       []pathRule
	networks       []string
	defaultNetwork string
	programs       []string
	minUID, minGID int64
}

// A pathRule is an item of allowed.ro-mounts or allowed.rw-mounts.
type pathRule struct {
	path    string // it admits what is beneath it too
	pattern *regexp.Regexp
}

// ReadSettings reads the runtimes' settings, and the sections [docker] and [runc] of container-executor.cfg. The error is about
// that file.
func ReadSettings(r *conf.Reader, file executor.File) (Settings, error) {
	s := Settings{hostRefused: true, defaultType: strings.ToLower(r.String(keyType, "")), families: map[string]*family{}}
	var errs []error
	for _, name := range conf.SplitList(strings.ToLower(cmp.Or(r.String(AllowedKey, ""), typeHost))) {
		switch name {
		case typeHost:
			s.hostRefused = false
		case typeDocker, typeRunc:
			f, err := readFamily(r, file, name)
			s.families[name] = f
			errs = append(errs, err)
		default:
			r.Fail(AllowedKey, fmt.Sprintf("%.100q is not a runtime that Heddle has", name), "list only default, docker and runc")
		}
	}
	if s.defaultType != "" && s.defaultType != typeHost && s.families[s.defaultType] == nil {
		r.Fail(keyType, fmt.Sprintf("%.100q is not among the allowed runtimes", s.defaultType), "add it to "+AllowedKey)
	}
	s.allowFiles = r.Protection(keyAllowFiles, true)
	s.store = image.Settings{
		Insecure: r.List(registry.InsecureKey, ""),
		MaxBytes: r.Int64(image.MaxSizeKey, 32<<10, 1, math.MaxInt32) << 20,
	}
	if len(s.families) == 0 {
		return s, nil
	}
	s.trusted = conf.SplitList(file.Get(typeDocker, keyTrusted))
	s.binary = file.Get(typeRunc, keyBinary)
	s.hasRules = len(file.Section(typeDocker))+len(file.Section(typeRunc)) > 0
	s.seccomp = readSeccomp(r)
	if path := r.Config().Path(executor.FileName); path != "" {
		s.confDir = filepath.Dir(path)
	}
	return s, errors.Join(errs...)
}

// AllowAny trusts every registry, and allows every mount that the user could read, unless container-executor.cfg has rules for
// images. It is for a cluster that runs as its only user.
func (s *Settings) AllowAny() {
	if s.hasRules {
		return
	}
	s.trusted = []string{"*"}
	for _, f := range s.families {
		f.writable = []pathRule{{path: "/"}}
	}
}

// AllowsImages reports whether any container may run in an image.
func (s Settings) AllowsImages() bool { return len(s.families) > 0 }

func readFamily(r *conf.Reader, file executor.File, name string) (*family, error) {
	own := prefix + name + "."
	f := &family{
		name:           name,
		disabled:       isOff(file.Get(name, "module.enabled")) || isOff(file.Get("", "feature."+name+".enabled")),
		defaultImage:   r.String(own+"image-name", ""),
		defaultMounts:  slices.Concat(readMounts(r, own+"default-ro-mounts", ":ro"), readMounts(r, own+"default-rw-mounts", ":rw")),
		networks:       r.List(own+"allowed-container-networks", "host,none,bridge"),
		defaultNetwork: networkHost,
		programs:       r.List(own+"allowed-container-runtimes", "runc"),
	}
	for _, key := range []string{own + "privileged-containers.allowed", own + "host-pid-namespace.allowed"} {
		if r.Bool(key, false) {
			r.WarnOfLoss(key, "containers that ask for privileges or for the host's processes",
				"a container that asks for this is refused all the same", "")
		}
	}
	if name == typeDocker {
		f.readDockerOnly(r, file)
	}
	var readableErr, writableErr error
	f.readable, readableErr = readPathRules(file, name, name+".allowed.ro-mounts")
	f.writable, writableErr = readPathRules(file, name, name+".allowed.rw-mounts")
	return f, errors.Join(readableErr, writableErr)
}

func isOff(value string) bool {
	return value != "" && value != "1" && !strings.EqualFold(value, "true")
}

func (f *family) readDockerOnly(r *conf.Reader, file executor.File) {
	const (
		own        = prefix + "docker."
		keyNetwork = own + "default-container-network"
		keyTmpfs   = own + "default-tmpfs-mounts"
	)
	if permitted := conf.SplitList(file.Get(typeDocker, "docker.allowed.networks")); len(permitted) > 0 {
		f.networks = slices.DeleteFunc(f.networks, func(network string) bool { return !slices.Contains(permitted, network) })
	}
	f.defaultNetwork = r.String(keyNetwork, networkHost)
	if err := f.checkNetwork(f.defaultNetwork); err != nil {
		r.Fail(keyNetwork, err.Error(), "")
	}
	tmpfs, err := parseTmpfs(r.String(keyTmpfs, ""))
	if err != nil {
		r.Fail(keyTmpfs, err.Error(), "")
	}
	f.defaultMounts = append(f.defaultMounts, tmpfs...)
	f.minUID = r.Int64(own+"userremapping-uid-threshold", 0, 0, math.MaxUint32)
	f.minGID = r.Int64(own+"userremapping-gid-threshold", 0, 0, math.MaxUint32)
}

func readMounts(r *conf.Reader, key, mode string) (mounts []mount) {
	for _, item := range r.List(key, "") {
		m, err := parseMount(item + mode)
		if err != nil || !filepath.IsAbs(m.source) {
			r.Fail(key, fmt.Sprintf("%.200q is not a mount", item), "write SOURCE:DESTINATION, with absolute paths")
			continue
		}
		m.isDefault = true
		mounts = append(mounts, m)
	}
	return mounts
}

func readPathRules(file executor.File, section, key string) (rules []pathRule, err error) {
	for _, item := range conf.SplitList(file.Get(section, key)) {
		rule := pathRule{path: filepath.Clean(item)}
		if pattern, found := strings.CutPrefix(item, "regex:"); found {
			rule.pattern, err = regexp.Compile("^(?:" + pattern + ")$")
		}
		if err != nil {
			return nil, file.Error(section, key, err.Error(), "write a regular expression in the syntax of RE2")
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

// readSeccomp returns nil if no profile is set.
func readSeccomp(r *conf.Reader) *specs.LinuxSeccomp {
	path := r.String(keySeccomp, "")
	if path == "" {
		return nil
	}
	profile := &specs.LinuxSeccomp{}
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		decoder := json.NewDecoder(bom.NewReader(file))
		decoder.DisallowUnknownFields() // Docker's own form has conditions, without which its rules would allow more
		err = decoder.Decode(profile)
	}
	if err == nil && profile.DefaultAction == "" {
		err = errors.New("it has no defaultAction")
	}
	if err != nil {
		r.Fail(keySeccomp, err.Error(), `name a file with the "seccomp" object of an OCI runtime's config.json`)
	}
	return profile
}

// Check reports what would make every container in an image fail on this machine. It runs nothing.
func (s Settings) Check(m *conf.Machine) {
	if !s.AllowsImages() {
		return
	}
	if _, err := s.findProgram(""); err != nil {
		m.Warn(AllowedKey, err.Error(), "")
	}
	if len(s.trusted) == 0 {
		m.Warn(AllowedKey, "no registry is trusted, so images can come only from files",
			"set "+keyTrusted+" in the section [docker] of "+executor.FileName)
	}
	for _, path := range []string{"/proc/sys/user/max_user_namespaces", "/proc/sys/kernel/unprivileged_userns_clone"} {
		if value, _ := os.ReadFile(path); string(value) == "0\n" {
			m.Warn(AllowedKey, path+" is 0, and a container in an image needs a user namespace", "raise it")
		}
	}
}
