package dfs

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

// A Protection is what one process's settings ask for new files in a store: their encryption and their ACL. It maps a setting's
// name to the SHA-256 of its value, which may be a key, so it can travel in a container's environment.
type Protection map[string]string

// encryptionSettings goes by the names alone, since each connector has its own, such as fs.gs.encryption.key.
func encryptionSettings(c *conf.Config) map[string]string {
	values := Values(c, "fs.")
	maps.DeleteFunc(values, func(name, _ string) bool { return !strings.Contains(name, "encrypt") })
	return values
}

// ProtectionOf returns the Protection of files that are written at u, a URL that Target has returned.
func (s Settings) ProtectionOf(u yarn.URL) Protection {
	var values map[string]string
	switch u.Scheme {
	case "file", "hdfs": // the directory decides
		return nil
	case "s3a", "s3":
		values = s.s3.Protection(u.Host)
	default:
		values = encryptionSettings(s.config)
	}
	p := Protection{}
	for name, value := range values {
		if value != "" {
			p[name] = fmt.Sprintf("%x", sha256.Sum256([]byte(value)))
		}
	}
	return p
}

// CheckProtection fails if files that this pool writes at u would lack any of the Protection that a client wants.
func (p *Pool) CheckProtection(u yarn.URL, wanted Protection) error {
	own := p.settings.ProtectionOf(u)
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if own[name] != wanted[name] {
			return fmt.Errorf("the client sets %s for %s, and this node does not have that value; set it in the nodes' core-site.xml",
				name, Describe(u))
		}
	}
	return nil
}
