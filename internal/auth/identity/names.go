package identity

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"heddle/internal/auth/kerberos"
	"heddle/internal/conf"
	"heddle/internal/yarn"
)

const (
	rulesKey     = "hadoop.security.auth_to_local"
	mechanismKey = rulesKey + ".mechanism"

	// simpleRules are Hadoop's under simple authentication. They keep the first component of any principal.
	simpleRules = "RULE:[1:$1] RULE:[2:$1]"
)

// Names shortens principals, such as ann@EXAMPLE.COM, to users' names. Hadoop does so with or without Kerberos.
type Names struct {
	rules []nameRule
	// mit lets a name keep its @ or /, whether a rule leaves them or none applies.
	mit bool
}

// A nameRule is RULE:[components:format](filter)s/from/to/g/L, or DEFAULT.
type nameRule struct {
	isDefault    bool
	defaultRealm string

	components   int
	format       string // in which $0 is the realm, and $1 and $2 are the components
	filter, from *regexp.Regexp
	to           string // in the syntax of Regexp.Expand
	everyMatch   bool
	lowerCase    bool
}

var (
	ruleSyntax = regexp.MustCompile(`^\s*(?:DEFAULT|RULE:\[(?P<components>\d+):(?P<format>[^\]]*)\]` +
		`(?P<filter>\([^)]*\))?(?P<substitution>s/(?P<from>[^/]*)/(?P<to>[^/]*)/(?P<g>g)?)?)/?(?P<L>L)?`)
	principalSyntax = regexp.MustCompile(`^([^/@]+)(?:/([^/@]+))?(?:@([^/@]+))?$`)
	formatReference = regexp.MustCompile(`\$\d*`)
)

// ReadNames parses hadoop.security.auth_to_local.
func ReadNames(r *conf.Reader) Names {
	var n Names
	switch mechanism := r.String(mechanismKey, "hadoop"); strings.ToLower(mechanism) {
	case "hadoop":
	case "mit":
		n.mit = true
	default:
		r.Fail(mechanismKey, fmt.Sprintf("%.40q is not a mechanism", mechanism), "write hadoop or MIT")
	}
	defaultRules := simpleRules
	if r.UsesKerberos() {
		defaultRules = "DEFAULT" // or the ann of any trusted realm would be this one's ann
	}
	for text := cmp.Or(r.String(rulesKey, ""), defaultRules); text != ""; {
		rule, rest, err := parseRule(text)
		if err != nil {
			r.Fail(rulesKey, err.Error(), `write DEFAULT, or rules such as RULE:[1:$1@$0](.*@EXAMPLE\.COM)s/@.*//`)
			break
		}
		n.rules = append(n.rules, rule)
		text = strings.TrimSpace(rest)
	}
	return n
}

func parseRule(text string) (rule nameRule, rest string, err error) {
	match := ruleSyntax.FindStringSubmatch(text)
	if match == nil {
		return rule, "", fmt.Errorf("%.60q is not a rule", text)
	}
	rest = text[len(match[0]):]
	part := func(name string) string { return match[ruleSyntax.SubexpIndex(name)] }
	rule.lowerCase = part("L") != ""
	if part("components") == "" {
		rule.isDefault = true
		rule.defaultRealm = defaultRealm()
		return rule, rest, nil
	}
	rule.components, _ = strconv.Atoi(part("components")) // no principal has as many as would overflow
	rule.format = part("format")
	if filter := part("filter"); filter != "" {
		rule.filter, err = compileJava(filter[1 : len(filter)-1])
		if err != nil {
			return rule, "", fmt.Errorf("in %.100q: %w", match[0], err)
		}
		rule.filter.Longest() // so that a match of the whole name is the one that is found
	}
	if part("substitution") != "" {
		rule.from, err = compileJava(part("from"))
		if err == nil {
			rule.to, err = expandSyntax(part("to"), rule.from)
		}
		if err != nil {
			return rule, "", fmt.Errorf("in %.100q: %w", match[0], err)
		}
		rule.everyMatch = part("g") != ""
	}
	return rule, rest, nil
}

// defaultRealm is empty on a machine without Kerberos, as in Hadoop. With Kerberos, the login reports a bad krb5.conf.
func defaultRealm() string {
	config, err := kerberos.LoadConfig()
	if err != nil {
		return ""
	}
	return config.DefaultRealm()
}

// Short returns the user that a name stands for. A name that is no principal stands for itself. An error is a
// yarn.ErrAccessDenied. Hadoop: KerberosName.getShortName.
func (n Names) Short(name string) (string, error) {
	match := principalSyntax.FindStringSubmatch(name)
	switch {
	case match == nil && strings.Contains(name, "@"):
		return "", yarn.ErrAccessDenied.Errorf("Malformed Kerberos name: %.256s; write user, user@REALM or user/host@REALM", name)
	case match == nil || !strings.ContainsAny(name, "/@"):
		return name, nil
	}
	realm := match[3]
	components := match[1:3]
	if components[1] == "" {
		components = components[:1]
	}
	for _, rule := range n.rules {
		switch short, applies, err := rule.apply(realm, components); {
		case err != nil:
			return "", err
		case !applies:
		case short == "" || !n.mit && strings.ContainsAny(short, "/@"):
			return "", yarn.ErrAccessDenied.Errorf("%s turns %.256s into %.256q, which is not a user's name", rulesKey, name, short)
		default:
			return short, nil
		}
	}
	if n.mit {
		return name, nil
	}
	return "", yarn.ErrAccessDenied.Errorf("No rules applied to %.256s; add one to %s, or use a name without @ or /", name, rulesKey)
}

// ShortOrWhole is Short for a process's own user, which keeps its name if the rules refuse it.
func (n Names) ShortOrWhole(name string) string {
	short, err := n.Short(name)
	if err != nil {
		return name
	}
	return short
}

// WarnIfUnmapped warns if the rules give a daemon's principal, from the named setting, no short name.
func (n Names) WarnIfUnmapped(r *conf.Reader, key, principal string) {
	if _, err := n.Short(principal); err != nil && r.Has(key) {
		r.Warn(key, "the daemon has no user's name, by which ACLs and HDFS would know it: "+err.Error(), "")
	}
}

func (rule nameRule) apply(realm string, components []string) (short string, applies bool, err error) {
	switch {
	case rule.isDefault && realm != "" && realm == rule.defaultRealm:
		short = components[0]
	case rule.isDefault || rule.components != len(components):
		return "", false, nil
	default:
		short, err = rule.fill(append([]string{realm}, components...))
		if err != nil {
			return "", false, err
		}
		if rule.filter != nil && rule.filter.FindString(short) != short {
			return "", false, nil
		}
		short = rule.substitute(short)
	}
	if rule.lowerCase {
		short = strings.ToLower(short)
	}
	return short, true, nil
}

// fill puts the parts of a principal into the rule's format.
func (rule nameRule) fill(parts []string) (text string, err error) {
	text = formatReference.ReplaceAllStringFunc(rule.format, func(reference string) string {
		i, parseErr := strconv.Atoi(reference[1:])
		if parseErr != nil || i >= len(parts) {
			err = yarn.ErrAccessDenied.Errorf("%s has %q in a rule for $0 to $%d", rulesKey, reference, rule.components)
			return ""
		}
		return parts[i]
	})
	return text, err
}

func (rule nameRule) substitute(text string) string {
	switch {
	case rule.from == nil:
		return text
	case rule.everyMatch:
		return rule.from.ReplaceAllString(text, rule.to)
	}
	match := rule.from.FindStringSubmatchIndex(text)
	if match == nil {
		return text
	}
	return text[:match[0]] + string(rule.from.ExpandString(nil, rule.to, text, match)) + text[match[1]:]
}
