package mapping

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding"

	"heddle/internal/bom"
	"heddle/internal/conf"
)

type jsonRule struct {
	Type, Matches, Policy, ParentQueue, FallbackResult, Value, CustomPlacement string

	Create *bool
}

var (
	jsonFields = []string{"type", "matches", "policy", "parentQueue", "fallbackResult", "value", "customPlacement", "create"}

	fallbacks = map[string]action{"": skip, "skip": skip, "reject": reject, "placeDefault": placeDefault}

	// targets are the policies that name a queue under the rule's parentQueue.
	targets = map[string]string{
		"user":               userVar,
		"primaryGroup":       primaryVar,
		"secondaryGroup":     secondaryVar,
		"primaryGroupUser":   primaryVar + "." + userVar,
		"secondaryGroupUser": secondaryVar + "." + userVar,
		"applicationName":    applicationVar,
	}
)

func readJSON(c *conf.Config, r *conf.Reader) (rules []rule) {
	key, text := jsonText(c, r)
	if text == "" {
		return nil
	}
	var file struct{ Rules []json.RawMessage }
	if err := json.Unmarshal([]byte(text), &file); err != nil || file.Rules == nil {
		problem := "it holds no list of rules"
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			problem = fmt.Sprintf("line %d of the JSON: %v", 1+strings.Count(text[:syntax.Offset], "\n"), err)
		}
		r.Fail(key, problem, `write {"rules": [{"type": ..., "matches": ..., "policy": ...}]}`)
		return nil
	}
	for i, raw := range file.Rules {
		rule := rule{key: key, label: fmt.Sprintf("rule %d", i+1)}
		var written jsonRule
		var fields map[string]any
		if errors.Join(json.Unmarshal(raw, &written), json.Unmarshal(raw, &fields)) != nil {
			r.Fail(key, rule.label+" cannot be read", "write an object whose create is true or false, and whose other fields are strings")
			continue
		}
		for _, field := range slices.Sorted(maps.Keys(fields)) {
			if !slices.Contains(jsonFields, field) {
				r.Warn(key, fmt.Sprintf("%s has an unknown field, %.40q", rule.label, field), "the fields are "+strings.Join(jsonFields, ", "))
			}
		}
		matcherFix := rule.setMatcher(written)
		actionFix := rule.setAction(written)
		if fix := cmp.Or(matcherFix, actionFix); fix != "" {
			r.Fail(key, rule.label+" is not valid", fix)
			continue
		}
		rules = append(rules, rule)
	}
	return rules
}

// jsonText returns the rules' text, and the setting that gave it.
func jsonText(c *conf.Config, r *conf.Reader) (key, text string) {
	if text := r.String(jsonKey, ""); text != "" {
		if r.String(JSONFileKey, "") != "" {
			r.Warn(JSONFileKey, "ignored, since "+jsonKey+" is set", "remove one of them")
		}
		return jsonKey, text
	}
	file := r.String(JSONFileKey, "")
	if file == "" {
		r.Warn(formatKey, "the format is json, and there are no rules", "set "+jsonKey+" or "+JSONFileKey)
		return "", ""
	}
	data, err := os.ReadFile(cmp.Or(c.Path(file), file))
	if err == nil {
		data, err = bom.Decode(data, encoding.Nop)
	}
	if err != nil {
		r.Fail(JSONFileKey, err.Error(), "name a file that the ResourceManager can read")
	}
	return JSONFileKey, string(data)
}

// setMatcher and setAction fill in a rule from its JSON. If that is not valid, they return what the user should change.
func (r *rule) setMatcher(written jsonRule) (fix string) {
	switch {
	case written.Matches == "":
		return `give "matches" a name, or * for every user`
	case written.Type == "user" && written.Matches == "*":
		r.matches = anyone
	case written.Type == "user":
		r.matches = byUser(written.Matches)
	case written.Type == "group" && written.Matches == "*":
		return `to match everyone, make "type" user`
	case written.Type == "group":
		r.matches = byGroup(written.Matches)
	case written.Type == "application":
		r.matches = byApplication(written.Matches)
	default:
		return `make "type" user, group or application`
	}
	return ""
}

func (r *rule) setAction(written jsonRule) (fix string) {
	fallback, known := fallbacks[written.FallbackResult]
	if !known {
		return `make "fallbackResult" skip, reject or placeDefault`
	}
	r.action = place
	r.fallback = fallback
	r.create = written.Create == nil || *written.Create
	switch written.Policy {
	case "reject":
		r.action = reject
	case "defaultQueue":
		r.action = placeDefault
	case "specified":
		r.target = specifiedVar
	case "custom":
		r.target = written.CustomPlacement
		if r.target == "" {
			return `name a queue in "customPlacement"`
		}
	case "setDefaultQueue":
		r.action = setDefault
		r.target = written.Value
		if r.target == "" {
			return `name a queue in "value"`
		}
	default:
		r.target = targets[written.Policy]
		if r.target == "" {
			return `make "policy" specified, reject, defaultQueue, setDefaultQueue, custom, ` + strings.Join(slices.Sorted(maps.Keys(targets)), ", ")
		}
		if written.ParentQueue != "" {
			r.target = written.ParentQueue + "." + r.target
		}
	}
	return ""
}
