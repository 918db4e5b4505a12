package fair

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"slices"

	"heddle/internal/conf"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

const (
	prefix      = "yarn.scheduler.fair."
	fileKey     = prefix + "allocation.file"
	defaultFile = "fair-scheduler.xml"
)

// Config is the yarn.scheduler.fair.* settings and the allocation file, parsed and valid.
type Config struct {
	siteSettings
	types yarn.ResourceTypes
	file  string // the allocation file's name, without its directory
	found bool   // the file exists

	root        *spec
	declared    map[string]*spec          // by path
	defaults    spec                      // of a queue that sets nothing itself
	users       map[string]maxRunningApps // from the <user> elements
	userDefault maxRunningApps            // userMaxAppsDefault
	rules       []*rule
}

// AllocationFile returns the path of the allocation file, which need not exist, or "" if there is nowhere to look.
func AllocationFile(c *conf.Config) string {
	return locate(c, c.Reader())
}

func locate(c *conf.Config, r *conf.Reader) string {
	name := r.String(fileKey, defaultFile)
	switch u, err := url.Parse(name); {
	case name == "":
		name = defaultFile
	case err != nil, u.Scheme == "":
	case u.Scheme == "file" && u.Path != "":
		name = u.Path
	default:
		r.Fail(fileKey, fmt.Sprintf("%q is not a local file", name), "copy it to this machine, and give its path")
		return ""
	}
	return c.Path(name)
}

// Load reads Fair's settings and its allocation file, and warns of mistakes that Hadoop accepts silently. The error
// joins every problem, each a *conf.Error.
func Load(c *conf.Config, settings sched.Settings) (config *Config, warnings []*conf.Error, err error) {
	r := c.Reader()
	site := readSiteSettings(r, settings.Types)
	l := &loader{settings: settings, config: &Config{siteSettings: site, types: settings.Types, file: defaultFile}}
	l.config.rules = defaultRules(r)
	l.read(l.open(c, locate(c, r), r))
	l.config.lintPreemption(r)

	warnings, failures := l.inOrder()
	if joined, ok := r.Err().(interface{ Unwrap() []error }); ok {
		failures = slices.Concat(joined.Unwrap(), failures)
	}
	warnings = slices.Concat(r.Warnings(), warnings)
	if len(failures) > 0 {
		return nil, warnings, errors.Join(failures...)
	}
	return l.config, warnings, nil
}

// open returns the file's top element, or an empty one if the file is missing or cannot be used.
func (l *loader) open(c *conf.Config, path string, r *conf.Reader) *conf.Element {
	var top *conf.Element
	err := fs.ErrNotExist
	if path != "" {
		l.config.file = filepath.Base(path)
		top, err = c.ReadXML(path)
	}
	malformed, isMalformed := errors.AsType[*conf.Error](err)
	switch {
	case isMalformed:
		l.failures = append(l.failures, malformed)
	case errors.Is(err, fs.ErrNotExist):
		if r.Has(fileKey) && r.Err() == nil {
			r.Warn(fileKey, fmt.Sprintf("there is no file %q, so no queue is declared or limited", r.String(fileKey, "")),
				"give a full path, or one inside the configuration directory")
		}
	case err != nil:
		r.Fail(fileKey, err.Error(), "name a file that the ResourceManager can read")
	case top.Name != "allocations":
		l.fail(element{Element: top}, "the top element must be <allocations>", "check that "+fileKey+" names the right file")
	default:
		l.config.found = true
		return top
	}
	return &conf.Element{}
}

// Rules implements sched.Config.
func (c *Config) Rules() sched.Rules {
	return sched.Rules{Name: sched.FairScheduler, AllDimensions: true, UnmanagedAMExempt: true, Step: c.increment}
}

// setting names an element of the allocation file, for a message that tells the user what to change.
func (c *Config) setting(name, owner string) string {
	return nameOf(name, owner) + " in " + c.file
}

// userLimit is a user's maxRunningApps.
func (c *Config) userLimit(user string) maxRunningApps {
	if limit, ok := c.users[user]; ok {
		return limit
	}
	return c.userDefault
}
