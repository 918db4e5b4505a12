package mapping

import (
	"fmt"
	"slices"
	"strings"

	"heddle/internal/conf"
)

const (
	prefix      = "yarn.scheduler.capacity."
	formatKey   = prefix + "mapping-rule-format"
	listKey     = prefix + "queue-mappings"
	overrideKey = prefix + "queue-mappings-override.enable"
	jsonKey     = prefix + "mapping-rule-json"
	byNameKey   = "yarn.scheduler.queue-placement-rules.app-name"
)

// JSONFileKey names a file of rules.
const JSONFileKey = prefix + "mapping-rule-json-file"

// Keys are the settings that Read accounts for.
var Keys = []string{formatKey, listKey, overrideKey, jsonKey, JSONFileKey, byNameKey}

// Read parses the rules, and checks their targets against the configured queues. It notes its problems in r.
func Read(c *conf.Config, r *conf.Reader, tree Tree) Rules {
	rs := Rules{override: r.Bool(overrideKey, false)}
	switch format := strings.ToLower(r.String(formatKey, "legacy")); format {
	case "json":
		rs.rules = readJSON(c, r)
		warnUnused(r, "is json", listKey, byNameKey)
	case "legacy", "":
		rs.rules = readLists(r)
		warnUnused(r, "is not json", jsonKey, JSONFileKey)
	default:
		r.Fail(formatKey, fmt.Sprintf("%.40q is not a format", format), "write legacy or json")
	}
	for _, rule := range rs.rules {
		if rule.action == place {
			rule.checkTarget(r, tree)
		}
	}
	return rs
}

func warnUnused(r *conf.Reader, because string, keys ...string) {
	for _, key := range keys {
		if r.String(key, "") != "" {
			r.Warn(key, "ignored, since "+formatKey+" "+because, "remove it, or change the format")
		}
	}
}

func readLists(r *conf.Reader) (rules []rule) {
	for _, key := range []string{listKey, byNameKey} {
		for _, item := range r.List(key, "") {
			fields := strings.Split(item, ":")
			for i := range fields {
				fields[i] = strings.TrimSpace(fields[i])
			}
			rule := rule{
				key: key, label: fmt.Sprintf("rule %.80q", item),
				action: place, target: fields[len(fields)-1], create: true, fallback: placeDefault,
			}
			switch complete := !slices.Contains(fields, ""); {
			case complete && key == byNameKey && len(fields) == 2:
				rule.matches = byApplication(fields[0])
			case key == byNameKey:
				r.Fail(key, rule.label+" cannot be read", "write APPLICATION:QUEUE")
				continue
			case complete && len(fields) == 3 && fields[0] == "u":
				rule.matches = byUser(fields[1])
			case complete && len(fields) == 3 && fields[0] == "g":
				rule.matches = byGroup(fields[1])
			default:
				r.Fail(key, rule.label+" cannot be read", "write u:USER:QUEUE or g:GROUP:QUEUE")
				continue
			}
			rules = append(rules, rule)
		}
	}
	return rules
}

// checkTarget refuses a target that can never be a leaf. Of a target with variables, it checks the part before the
// first one.
func (r rule) checkTarget(reader *conf.Reader, tree Tree) {
	parts := strings.Split(r.target, ".")
	fixed := slices.IndexFunc(parts, func(part string) bool { return slices.Contains(variables, part) })
	if fixed == 0 {
		return
	}
	name := r.target
	want := Leaf
	if fixed > 0 {
		name = strings.Join(parts[:fixed], ".")
		want = Parent
	}
	names := fmt.Sprintf("%s names %.80q, which ", r.label, name)
	switch _, kind := tree(name); kind {
	case want, Creatable:
	case Missing:
		reader.Fail(r.key, names+"is not a queue and cannot be auto-created", "correct the name, or add the queue")
	case Ambiguous:
		reader.Fail(r.key, names+"could mean several queues", "write the full path, from root")
	case Parent:
		reader.Fail(r.key, names+"is a parent and runs no applications", "name a leaf under it")
	case Leaf:
		reader.Fail(r.key, names+"is a leaf and has no queues under it", "name a parent, or let this queue auto-create children")
	}
}
