package hadoopclient

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"heddle/internal/conf"
)

const (
	masked     = "<redacted>"
	maxMessage = 1500
)

// A masker holds the values that must not appear in an error, longest first. Connectors quote settings and URLs in their exceptions.
type masker []string

func newMasker(properties map[string]string) (m masker) {
	for _, pattern := range append(conf.SplitList(properties[conf.SensitiveKey]), conf.AlwaysSensitive) {
		sensitive, err := regexp.Compile(pattern)
		for name, value := range properties {
			value = strings.TrimSpace(value)
			// A pattern that only Java can compile might match any name.
			if (err != nil || sensitive.MatchString(name)) && len(value) >= conf.ShortestSecret {
				m = append(m, value)
			}
		}
	}
	slices.SortFunc(m, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return m
}

// secretInText matches a URL's password, a signature or token in its query, and a secret option of a JVM. Group 1 or 2 is kept.
var secretInText = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(://[^/\s:@]*:)[^/\s]*@|(?i:((?:sig|signature|delegation|token|key|secret|passw|credential)[\w.-]*=))[^&\s]+`)
})

// mask also shortens the text. That comes last, since part of a secret would not be found.
func (m masker) mask(text string) string {
	for _, secret := range m {
		text = strings.ReplaceAll(text, secret, masked)
	}
	text = secretInText().ReplaceAllStringFunc(text, func(match string) string {
		groups := secretInText().FindStringSubmatch(match)
		if groups[1] != "" {
			return groups[1] + masked + "@"
		}
		return groups[2] + masked
	})
	if len(text) > maxMessage {
		text = text[:maxMessage] + "..."
	}
	return strings.ToValidUTF8(text, "")
}
