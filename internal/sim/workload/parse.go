package workload

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

const maxShownErrors = 10

// A parser holds the names that the file has defined so far, for later parts to use.
type parser struct {
	*Workload
	hosts, racks   map[string]bool
	tags           map[string]bool // that some stage carries
	constraintTags []value         // tags that some constraint names
}

// Parse reads a workload file, but not the log that it may name.
// The error joins the first few problems, each with its line and its fix.
func Parse(file string, text []byte) (*Workload, error) {
	p := parser{
		Workload: &Workload{File: file, Groups: map[string][]string{}},
		hosts:    map[string]bool{},
		racks:    map[string]bool{},
		tags:     map[string]bool{},
	}
	root, err := p.document(text)
	if err != nil {
		return nil, err
	}
	var errs []*conf.Error
	p.read(value{root, "", root.Line, &errs})
	slices.SortStableFunc(errs, func(a, b *conf.Error) int { return cmp.Compare(a.At.Line, b.At.Line) })
	errs = slices.CompactFunc(errs, func(a, b *conf.Error) bool { return *a == *b })
	for _, e := range errs[:min(len(errs), maxShownErrors)] {
		e.At.File = file
		err = errors.Join(err, e)
	}
	if err != nil {
		return nil, err
	}
	return p.Workload, nil
}

func (p *parser) document(text []byte) (*yaml.Node, error) {
	var first, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	switch err := decoder.Decode(&first); {
	case errors.Is(err, io.EOF):
		return nil, p.Errorf(1, "give it nodes and jobs; 'heddle simulate --help' has an example", "the file is empty")
	case err != nil:
		return nil, p.syntaxError(err, text)
	}
	switch err := decoder.Decode(&second); {
	case err == nil:
		return nil, p.Errorf(second.Line, "remove the ---, and merge the two", "a second document begins")
	case !errors.Is(err, io.EOF):
		return nil, p.syntaxError(err, text)
	}
	// The library detects aliases that multiply one another only when it decodes into a value. Any other error of this
	// decoding is reported later, in our own words.
	if err := first.Decode(new(any)); err != nil && strings.Contains(err.Error(), "excessive aliasing") {
		return nil, p.Errorf(1, "use repeat and tasks in their place", "its aliases expand to far more than the file holds")
	}
	return first.Content[0], nil
}

// syntaxError gives a fix to the library's message, and a line where that has none.
func (p *parser) syntaxError(err error, text []byte) error {
	line := 1
	problem := strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, found := strings.CutPrefix(problem, "line "); found {
		number, cause, _ := strings.Cut(rest, ": ")
		line, _ = strconv.Atoi(number)
		problem = cause
	}
	if strings.Contains(problem, "UTF-") || strings.Contains(problem, "control characters") {
		at := bytes.IndexFunc(text, func(r rune) bool { return r == utf8.RuneError || r < ' ' && !strings.ContainsRune("\t\r\n", r) })
		return p.Errorf(1+bytes.Count(text[:max(at, 0)], []byte("\n")), "save it as plain text in UTF-8", "this is not UTF-8 text: %s", problem)
	}
	if lines := strings.Split(string(text), "\n"); utf8.Valid(text) && 1 <= line && line <= len(lines) {
		problem += fmt.Sprintf(", at or after %.60q", strings.TrimRight(lines[line-1], "\r")) // which shows tabs and odd spaces
	}
	const fix = "indent with plain spaces, line up the keys of an item, put a space after each colon, and close each bracket and quote"
	return p.Errorf(line, fix, "this is not YAML: %s", problem)
}

func (p *parser) read(root value) {
	s := root.section("notes", "labels", "users", "nodes", "jobs", "log")
	p.Notes = s.get("notes").texts()
	for _, entry := range s.get("labels").entries("each label and its kind, as in {gpu: shared}") {
		exclusive := enum(entry, true, "exclusive or shared", map[string]bool{"exclusive": true, "shared": false})
		p.addLabel(entry, yarn.Label{Name: entry.key, Exclusive: exclusive})
	}
	for _, entry := range s.get("users").entries("each user and their groups, as in {alice: [analysts]}") {
		p.Groups[entry.key] = entry.texts()
	}
	log := s.get("log")
	if !log.given() {
		s.required("nodes", "[{count: 10, memory: 64g, vcores: 16}]")
		s.required("jobs", "[{stages: [{tasks: 100, duration: 1m}]}]")
	}
	for i, group := range s.get("nodes").list() {
		p.nodeGroup(group, i)
	}
	if log.given() {
		p.Log = p.log(log)
	}
	for i, job := range s.get("jobs").list() {
		p.Jobs = append(p.Jobs, p.job(job, i))
	}
	for _, tag := range p.constraintTags {
		if name := tag.text(""); name != "" && !p.tags[name] {
			tag.fail(suggest(name, slices.Sorted(maps.Keys(p.tags)), "add it to the tags of a stage"), "no stage has the tag %q", name)
		}
	}
}

func (p *parser) nodeGroup(v value, index int) {
	s := v.section("name", "count", "memory", "vcores", "resources", "rack", "label")
	s.required("memory", "64g")
	s.required("vcores", "16")
	name := s.get("name").text(fmt.Sprint("group", index+1))
	size := readSize(s)
	label := s.get("label").text("")
	if label != "" && !slices.Contains(p.labelNames(), label) {
		p.addLabel(s.get("label"), yarn.Label{Name: label, Exclusive: true})
	}
	racks := s.get("rack").texts()
	if len(racks) == 0 {
		racks = []string{yarn.DefaultRack}
	}
	count := s.get("count").integer(1, 1, maxNodes)
	switch {
	case strings.HasPrefix(name, "/"):
		s.get("name").fail("take the slash away", "%q would pass for a rack", name)
	case p.hosts[name+"-1"]:
		s.get("name").fail("give each group a name of its own", "an earlier group is named %q too", name)
	case len(p.Nodes)+count > maxNodes:
		s.get("count").fail("lower it", "that makes more than %d nodes", maxNodes)
		return
	}
	for i := range count {
		n := Node{Host: fmt.Sprintf("%s-%d", name, i+1), Rack: rackName(racks[i%len(racks)]), Label: label, Size: size}
		p.Nodes = append(p.Nodes, n)
		p.hosts[n.Host] = true
		p.racks[n.Rack] = true
	}
}

// addLabel refuses the labels that rmadmin would, since the core takes a simulation's labels as stored ones and does
// not check them.
func (p *parser) addLabel(v value, label yarn.Label) {
	switch {
	case len(p.Labels) == yarn.MaxLabels:
		v.fail("use fewer", "a cluster has at most %d labels", yarn.MaxLabels)
		return
	case !yarn.ValidLabel(label.Name):
		v.fail("give one name, of letters, digits, - and _", "%.80q cannot be a label", label.Name)
	}
	p.Labels = append(p.Labels, label)
}

func rackName(name string) string { return "/" + strings.TrimPrefix(name, "/") }

func (p *parser) labelNames() (names []string) {
	for _, label := range p.Labels {
		names = append(names, label.Name)
	}
	return names
}

func readSize(s section) *Size {
	size := &Size{Line: s.line, MemoryMB: s.get("memory").megabytes(1024), VCores: int64(s.get("vcores").integer(1, 1, yarn.MaxAmount))}
	for _, entry := range s.get("resources").entries("each custom resource and its amount, as in {yarn.io/gpu: 2}") {
		if _, builtIn := yarn.ResourceTypes(nil).Index(entry.key); builtIn {
			entry.fail("give memory and vcores beside resources, not in it", "it is not a custom resource")
		}
		size.Custom = append(size.Custom, Amount{entry.line, entry.key, int64(entry.integer(0, 0, yarn.MaxAmount))})
	}
	return size
}
