package fair

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"heddle/internal/conf"
	"heddle/internal/sched"
)

// maxDepth bounds the levels of queues beneath the root, whether a file or a submission names them.
const maxDepth = 50

// The elements that are allowed in <allocations>, in <queue> and in <user>, other than <queue> and <user> themselves.
var (
	fileFields = []string{
		"queueMaxResourcesDefault", "queueMaxAppsDefault", "queueMaxAMShareDefault", "userMaxAppsDefault",
		"defaultQueueSchedulingPolicy", "queuePlacementPolicy",
		"defaultMinSharePreemptionTimeout", "defaultFairSharePreemptionTimeout", "defaultFairSharePreemptionThreshold",
	}
	queueFields = []string{
		"weight", "minResources", "maxResources", "maxChildResources", "maxContainerAllocation", "maxRunningApps",
		"maxAMShare", "schedulingPolicy", "aclSubmitApps", "aclAdministerApps",
		"minSharePreemptionTimeout", "fairSharePreemptionTimeout", "fairSharePreemptionThreshold", "allowPreemptionFrom",
	}
	userFields = []string{"maxRunningApps"}

	reservationFields = []string{
		"reservation", "aclSubmitReservations", "aclListReservations", "aclAdministerReservations",
		"reservation-agent", "reservation-planner", "reservation-policy",
	}

	// aliases are older names that Hadoop still reads, and retired are those of MapReduce 1, which it does not.
	aliases = map[string]string{
		"pool": "queue", "schedulingMode": "schedulingPolicy", "defaultQueueSchedulingMode": "defaultQueueSchedulingPolicy",
	}
	retired = map[string]string{
		"minMaps": "minResources", "minReduces": "minResources", "maxMaps": "maxResources", "maxReduces": "maxResources",
		"maxRunningJobs": "maxRunningApps", "userMaxJobsDefault": "userMaxAppsDefault",
		"poolMaxJobsDefault": "queueMaxAppsDefault", "defaultPoolSchedulingMode": "defaultQueueSchedulingPolicy",
	}
)

func currentName(e *conf.Element) string { return cmp.Or(aliases[e.Name], e.Name) }

// A declaration is what the file says of one queue, before any value is read.
type declaration struct {
	name, path string
	depth      int
	at         element // its first <queue>; without an Element if the root is only implied
	isParent   bool
	fields     fields
	children   []*declaration
	byName     map[string]*declaration
}

func (d *declaration) child(name string) *declaration {
	child := d.byName[name]
	if child == nil {
		child = &declaration{name: name, path: d.path + "." + name, depth: d.depth + 1, fields: fields{}}
		if d.byName == nil {
			d.byName = map[string]*declaration{}
		}
		d.byName[name] = child
		d.children = append(d.children, child)
		d.isParent = true
	}
	return child
}

// read fills in the Config from the file's top element.
func (l *loader) read(top *conf.Element) {
	root := &declaration{name: sched.RootName, path: sched.RootName, isParent: true, fields: fields{}}
	global := fields{}
	l.config.users = map[string]maxRunningApps{}
	var besideRoot *conf.Element
	for _, e := range top.Children {
		switch name := currentName(e); {
		case name == "queue" && strings.EqualFold(strings.TrimSpace(e.Attr["name"]), sched.RootName):
			l.declare(root, e)
		case name == "queue":
			l.declareChild(root, e)
			besideRoot = cmp.Or(besideRoot, e)
		case name == "user":
			l.readUser(e)
		case name == "fairSharePreemptionTimeout": // an older name of the default; the newer name wins
			if _, ok := global["defaultFairSharePreemptionTimeout"]; !ok {
				global["defaultFairSharePreemptionTimeout"] = element{Element: e}
			}
		default:
			l.acceptField(global, element{Element: e}, fileFields)
		}
	}
	if besideRoot != nil && root.at.Element != nil {
		l.warn(element{Element: besideRoot}, "Hadoop refuses queues beside root; they are taken to be inside it", "move them there")
	}

	l.readDefaults(global)
	l.config.declared = map[string]*spec{}
	l.config.root = l.resolve(root, nil)
	if policy, ok := global["queuePlacementPolicy"]; ok {
		l.readRules(policy)
	}
	if len(l.failures) == 0 { // after a failure some values are placeholders, and warnings would mislead
		l.lintDefaults(global, root)
		l.lint(root, ancestry{})
	}
}

func (l *loader) declareChild(parent *declaration, e *conf.Element) {
	at := element{e, "a queue in " + parent.path}
	switch name := strings.TrimSpace(e.Attr["name"]); {
	case name == "":
		l.fail(at, "has no name", `write <queue name="NAME">`)
	case strings.Contains(name, "."):
		l.fail(at, fmt.Sprintf("the name %.80q holds a dot", name), "put one <queue> inside another instead")
	case parent.depth == maxDepth:
		l.fail(element{Element: e}, fmt.Sprintf("queues are nested more than %d deep", maxDepth), "look for a misplaced </queue>")
	default:
		l.declare(parent.child(name), e)
	}
}

func (l *loader) declare(d *declaration, e *conf.Element) {
	at := element{e, "queue " + d.path}
	if d.at.Element == nil {
		d.at = at
	} else {
		l.warn(at, fmt.Sprintf("is also declared at line %d, and the two are merged", d.at.Line), "keep only one")
	}
	l.checkAttributes(at, "name", "type")
	switch kind := e.Attr["type"]; kind {
	case "parent":
		d.isParent = true
	case "", "leaf":
	default:
		l.warn(at, fmt.Sprintf("the type %.40q is ignored", kind), `write type="parent", or no type`)
	}
	for _, child := range e.Children {
		if currentName(child) == "queue" {
			l.declareChild(d, child)
		} else {
			l.acceptField(d.fields, element{child, at.owner}, queueFields)
		}
	}
}

func (l *loader) readUser(e *conf.Element) {
	name := e.Attr["name"]
	if name == "" {
		l.warn(element{Element: e}, "has no name, ignored", `write <user name="NAME">`)
		return
	}
	at := element{e, "user " + name}
	f := fields{}
	l.checkAttributes(at, "name")
	for _, child := range e.Children {
		l.acceptField(f, element{child, at.owner}, userFields)
	}
	if limit, ok := f["maxRunningApps"]; ok {
		if _, again := l.config.users[name]; again {
			l.warn(limit, "replaces an earlier one", "keep only one")
		}
		l.config.users[name] = l.appLimit(limit)
	}
}

// acceptField adds an element to f if it is one of the known names, and otherwise warns why it is ignored.
func (l *loader) acceptField(f fields, e element, known []string) {
	switch name := currentName(e.Element); {
	case slices.Contains(known, name):
		l.put(f, name, e)
	case slices.Contains(reservationFields, name):
		l.warnOnce(e, "the reservation system is not implemented, ignored", "")
	case retired[name] != "":
		l.warnOnce(e, "is a setting of MapReduce 1, ignored", "YARN's is "+retired[name])
	case name == "user", name == "queue", slices.Contains(fileFields, name):
		l.warnOnce(element{Element: e.Element}, "is ignored inside another element", "move it directly under <allocations>")
	case name == "rule":
		l.warnOnce(e, "is ignored here", "move it into <queuePlacementPolicy>")
	case slices.Contains(queueFields, name):
		l.warnOnce(e, "is ignored outside a queue", "move it into a <queue>")
	default:
		names := slices.Concat(known, []string{"queue", "user"}, queueFields, fileFields)
		l.warnOnce(e, "unknown element, ignored", suggest(name, names))
	}
}
