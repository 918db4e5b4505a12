package schedtest

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"heddle/internal/conf"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

const capacityPrefix = "yarn.scheduler.capacity."

var prefixes = map[string]string{"C": capacityPrefix, "F": "yarn.scheduler.fair.", "RM": "yarn.resourcemanager."}

func (p *Player) set(s *step) { p.setUnder("", s) }

func (p *Player) setUnder(prefix string, s *step) {
	for key, value := range s.options {
		if short, rest, _ := strings.Cut(key, "."); prefixes[short] != "" {
			key = prefixes[short] + rest
		}
		p.put(prefix+key, value)
	}
	clear(s.options)
}

func (p *Player) put(key, value string) {
	p.site[key] = value
	if value == "" {
		delete(p.site, key)
	}
}

func (p *Player) queue(s *step) {
	prefix := capacityPrefix + sched.RootName + "."
	if path := s.word(); path != sched.RootName {
		for name := range strings.SplitSeq(path, ".") {
			if children := conf.SplitList(p.site[prefix+"queues"]); !slices.Contains(children, name) {
				p.put(prefix+"queues", strings.Join(append(children, name), ","))
			}
			prefix += name + "."
		}
	}
	p.setUnder(prefix, s)
}

func (p *Player) drop(s *step) {
	prefix := capacityPrefix + sched.RootName + "." + s.word()
	maps.DeleteFunc(p.site, func(key, _ string) bool { return strings.HasPrefix(key, prefix+".") })
	dot := strings.LastIndex(prefix, ".")
	key := prefix[:dot] + ".queues"
	name := prefix[dot+1:]
	p.put(key, strings.Join(slices.DeleteFunc(conf.SplitList(p.site[key]), func(child string) bool { return child == name }), ","))
}

func (p *Player) file(s *step) {
	check(os.WriteFile(filepath.Join(p.dir, s.word()), []byte(s.body), 0o600))
}

func (p *Player) read() (settings sched.Settings, config sched.Config, warnings []*conf.Error, err error) {
	check(conf.Write(filepath.Join(p.dir, "yarn-site.xml"), p.site))
	c := must(conf.Load(p.dir, nil))
	r := c.Reader()
	settings = sched.ParseSettings(r, r.List("yarn.resource-types", ""))
	if err := r.Err(); err != nil {
		return settings, nil, nil, p.withoutSiteLines(err)
	}
	config, warnings, err = p.load(c, settings)
	if err == nil {
		r = c.Reader()
		config = sched.WithQueueSettings(config, r)
		warnings = append(warnings, r.Warnings()...)
		err = r.Err()
	}
	return settings, config, warnings, p.withoutSiteLines(err)
}

// withoutSiteLines drops the positions in yarn-site.xml from errors, since the player writes that file and the story
// does not choose its lines.
func (p *Player) withoutSiteLines(err error) error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, each := range joined.Unwrap() {
			_ = p.withoutSiteLines(each)
		}
	} else if e, ok := errors.AsType[*conf.Error](err); ok && filepath.Base(e.At.File) == "yarn-site.xml" {
		e.At.File = ""
		e.At.Line = 0
	}
	return err
}

func (p *Player) start() {
	if p.s != nil {
		return
	}
	settings, config, _, err := p.read()
	check(err)
	settings.Checked = true
	p.s = sched.New(settings, config, 0)
}

func (p *Player) tryLoad(*step) {
	_, _, warnings, err := p.read()
	for _, w := range warnings {
		p.printf("warning: %v", p.withoutSiteLines(w))
	}
	p.printRefusal(err)
}

func (p *Player) describe(s *step) {
	var cluster yarn.Resource
	if len(s.words) > 0 {
		cluster = nodeSize(s.word())
	}
	_, config, _, err := p.read()
	if err != nil {
		p.printRefusal(err)
		return
	}
	for _, q := range config.Describe(cluster) {
		p.printf("%s", q.Path)
		for _, limit := range q.Limits {
			p.printf("  %s: %s", limit.Name, limit.Value)
		}
	}
}

func (p *Player) refresh(*step) {
	_, config, _, err := p.read()
	if err == nil {
		err = p.withoutSiteLines(p.s.Reconfigure(config))
	}
	p.printRefusal(err)
}
