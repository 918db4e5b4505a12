package webapp

import (
	"cmp"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"heddle/internal/conf"
)

const (
	sensitiveKey = "hadoop.security.sensitive-config-keys"
	masked       = "<redacted>"
	// alwaysSensitive is wider than Hadoop's default, and holds whatever sensitiveKey says.
	alwaysSensitive = `(?i)secret|passw|credential|token$|oauth|key$|\.key\.|\.sas\.|zk[.-]auth|\.auth$|sensitive-config-keys`
)

// Conf is the route /conf.
type Conf struct {
	source    *conf.Config
	sensitive []string
}

// ReadConf reads which properties are secret.
func ReadConf(c *conf.Config, r *conf.Reader) Conf {
	sensitive := r.List(sensitiveKey, "")
	for _, pattern := range sensitive {
		if _, err := regexp.Compile(pattern); err != nil {
			r.Fail(sensitiveKey, err.Error(), "write regular expressions without look-arounds or back-references")
		}
	}
	return Conf{c, append(sensitive, alwaysSensitive)}
}

// ServeHTTP answers in XML unless JSON is asked for. Hadoop: ConfServlet.
func (c Conf) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	asJSON := query.Get("format") == "json" || strings.Contains(r.Header.Get("Accept"), "json")
	r = r.Clone(r.Context())
	r.Header.Set("Accept", "application/xml")
	nameKey, sourceKey, listKey, finalKey := "name", "source", "property", "final"
	if asJSON {
		r.Header.Del("Accept")
		nameKey, sourceKey, listKey, finalKey = "key", "resource", "properties", "isFinal"
	}
	shape := func(p conf.Property) Object {
		source := filepath.Base(cmp.Or(p.File, "programmatically"))
		return Object{nameKey: p.Name, "value": p.Value, finalKey: c.source.IsFinal(p.Name), sourceKey: source}
	}
	Route(func(*http.Request) (Answer, error) {
		all, name := c.properties(), query.Get("name")
		if name == "" {
			return Answer{Root: "configuration", Bare: true, Body: List(listKey, all, shape)}, nil
		}
		if i := slices.IndexFunc(all, func(p conf.Property) bool { return p.Name == name }); i >= 0 {
			return Answer{Root: "configuration", Bare: true, Body: Object{"property": shape(all[i])}}, nil
		}
		return Answer{}, Errorf(http.StatusNotFound, "Property %.200s not found: the files do not set it", name)
	}).ServeHTTP(w, r)
}

// properties masks the secrets, and also the values that a ${variable} or a URL's password has carried one into.
func (c Conf) properties() []conf.Property {
	all := c.source.Prefix("")
	carriers := `://[^/\s]*:[^/\s]*@|(?i:(secret|passw\w*)[\w.]*=)`
	for _, pattern := range c.sensitive {
		sensitive := regexp.MustCompile(pattern) // ReadConf has checked it
		for i, p := range all {
			if sensitive.MatchString(p.Name) {
				if all[i].Value = masked; len(p.Value) >= shortestSecret {
					carriers += "|" + regexp.QuoteMeta(p.Value)
				}
			}
		}
	}
	carries, err := regexp.Compile(carriers)
	for i, p := range all {
		if err != nil || carries.MatchString(p.Value) {
			all[i].Value = masked
		}
	}
	return all
}

// shortestSecret keeps a sensitive setting that is just "true" or "false" from masking every other that is.
const shortestSecret = 6
