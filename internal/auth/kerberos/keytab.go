package kerberos

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/types"

	"heddle/internal/keystore"
)

// everyHTTP, in the place of a principal, stands for each HTTP/ entry of a keytab.
const everyHTTP = "*"

// everyHost, in the place of a principal's host, stands for each entry of that service, in any realm.
const everyHost = "*"

func (p principal) matches(entry principal) bool {
	if p.name == everyHTTP {
		return entry.service() == "HTTP"
	}
	return entry == p || p.host() == everyHost && entry.service() == p.service()
}

// A longTermKey is one entry of a keytab.
type longTermKey struct {
	types.EncryptionKey
	owner   principal
	version int
}

func readKeytab(path string) ([]byte, error) {
	data, err := keystore.ReadFile(strings.TrimPrefix(path, "FILE:"))
	if err != nil {
		return nil, fmt.Errorf("cannot read the keytab: %w; check its path, and that this user may read it", err)
	}
	return data, nil
}

// readKeys returns a principal's usable keys, the newest first. There is at least one.
func (c *Config) readKeys(path string, owner principal) ([]longTermKey, error) {
	data, err := readKeytab(path)
	if err != nil {
		return nil, err
	}
	return c.parseKeys(path, data, owner)
}

func (c *Config) parseKeys(path string, data []byte, owner principal) (keys []longTermKey, err error) {
	var table keytab.Keytab
	if table.Unmarshal(data) != nil { // the library's error quotes the file, keys and all
		return nil, fmt.Errorf("%s is not a keytab, or is cut short; export it again with kadmin's ktadd, and copy it as a binary file", path)
	}
	var others []string
	found := false
	for _, entry := range table.Entries {
		key := longTermKey{entry.Key, principal{strings.Join(entry.Principal.Components, "/"), entry.Principal.Realm}, int(entry.KVNO)}
		if !owner.matches(key.owner) {
			others = append(others, key.owner.String())
			continue
		}
		found = true
		if c.checkKey(key.EncryptionKey) == nil {
			keys = append(keys, key)
		}
	}
	wanted := owner.String()
	if owner.name == everyHTTP {
		wanted = "an HTTP/ principal"
	}
	slices.Sort(others)
	switch {
	case !found:
		return nil, fmt.Errorf("the keytab %s has no key for %s, but for %.300s; name one of those, or add the key with kadmin's ktadd",
			path, wanted, cmp.Or(strings.Join(slices.Compact(others), ", "), "nobody"))
	case len(keys) == 0:
		return nil, fmt.Errorf("the keytab %s has no permitted AES key for %s; export one with ktadd -e aes256-cts-hmac-sha1-96:normal",
			path, wanted)
	}
	slices.SortStableFunc(keys, func(a, b longTermKey) int { return cmp.Compare(b.version, a.version) })
	return keys, nil
}
