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

// Masked is shown in place of a secret.
const Masked = "<redacted>"

// Conf is the route /conf.
type Conf struct {
	source    *conf.Config
	sensitive []*regexp.Regexp
}

// ReadConf reads which properties are secret.
func ReadConf(c *conf.Config, r *conf.Reader) Conf {
	route := Conf{source: c}
	for _, pattern := range append(r.List(conf.SensitiveKey, ""), conf.AlwaysSensitive) {
		sensitive, err := regexp.Compile(pattern)
		if err != nil {
			r.Fail(conf.SensitiveKey, err.Error(), "write regular expressions without look-arounds or back-references")
			continue
		}
		route.sensitive = append(route.sensitive, sensitive)
	}
	return route
}

// IsSecret reports whether a property's name marks its value as a secret.
func (c Conf) IsSecret(name string) bool {
	return slices.ContainsFunc(c.sensitive, func(pattern *regexp.Regexp) bool { return pattern.MatchString(name) })
}

// Of gives the same route for another configuration.
func (c Conf) Of(source *conf.Config) Conf { return Conf{source, c.sensitive} }

// confKeys are the field names of /conf, which differ between Hadoop's two formats.
type confKeys struct{ list, name, source, final string }

var (
	xmlConfKeys  = confKeys{list: "property", name: "name", source: "source", final: "final"}
	jsonConfKeys = confKeys{list: "properties", name: "key", source: "resource", final: "isFinal"}
)

// ServeHTTP answers in XML unless JSON is asked for. Hadoop: ConfServlet.
func (c Conf) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	asJSON := query.Get("format") == "json" || strings.Contains(r.Header.Get("Accept"), "json")
	r = r.Clone(r.Context())
	r.Header.Set("Accept", "application/xml")
	keys := xmlConfKeys
	if asJSON {
		r.Header.Del("Accept")
		keys = jsonConfKeys
	}
	propertyInfo := func(p conf.Property) Object {
		source := filepath.Base(cmp.Or(p.File, "programmatically"))
		return Object{keys.name: p.Name, "value": p.Value, keys.final: c.source.IsFinal(p.Name), keys.source: source}
	}
	Route(func(*http.Request) (Answer, error) {
		all := c.properties()
		name := query.Get("name")
		if name == "" {
			return Answer{Root: "configuration", Bare: true, Body: List(keys.list, all, propertyInfo)}, nil
		}
		if i := slices.IndexFunc(all, func(p conf.Property) bool { return p.Name == name }); i >= 0 {
			return Answer{Root: "configuration", Bare: true, Body: Object{"property": propertyInfo(all[i])}}, nil
		}
		return Answer{}, Errorf(http.StatusNotFound, "Property %.200s not found: the files do not set it", name)
	}).ServeHTTP(w, r)
}

// properties masks the secrets, and also any other value that contains one, through a ${variable} or as a URL's password.
func (c Conf) properties() []conf.Property {
	all := c.source.Prefix("")
	secretPattern := `://[^/\s]*:[^/\s]*@|(?i:(secret|passw\w*)[\w.]*=)`
	for i, p := range all {
		if c.IsSecret(p.Name) {
			all[i].Value = Masked
			if len(p.Value) >= conf.ShortestSecret {
				secretPattern += "|" + regexp.QuoteMeta(p.Value)
			}
		}
	}
	containsSecret, err := regexp.Compile(secretPattern)
	for i, p := range all {
		if err != nil || containsSecret.MatchString(p.Value) {
			all[i].Value = Masked
		}
	}
	return all
}
