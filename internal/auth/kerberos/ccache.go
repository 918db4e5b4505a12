package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"heddle/internal/bigendian"
)

// cachePath returns the file of the named ticket cache. With no name, it is the file of krb5.conf's default cache.
func (c *Config) cachePath(name string) (string, error) {
	uid := strconv.Itoa(os.Getuid())
	usual := "/tmp/krb5cc_" + uid
	chosen := name
	if name == "" {
		parameters := strings.NewReplacer("%{uid}", uid, "%{euid}", uid, "%{USERID}", uid, "%{TEMP}", os.TempDir(),
			"%{username}", os.Getenv("USER"))
		chosen = cmp.Or(parameters.Replace(c.profile.first(libdefaults, "default_ccache_name").text), usual)
	}
	kind, path, hasKind := strings.Cut(chosen, ":")
	switch {
	case !hasKind || strings.Contains(kind, "/"):
		return chosen, nil
	case kind == "FILE":
		return path, nil
	}
	if _, err := os.Stat(usual); err == nil && name == "" { // Java looks there whatever krb5.conf says
		return usual, nil
	}
	return "", fmt.Errorf("the ticket cache %.200s is not a file, and only files can be read; run export KRB5CCNAME=FILE:%s, and then kinit",
		chosen, usual)
}

var errBadCache = errors.New("it is not a ticket cache, or is cut short")

// parseCache reads version 3 or 4 of MIT's file format. Of several tickets for a service, it keeps the one that ends last.
func parseCache(data []byte) (owner principal, tickets map[principal]*credential, err error) {
	r := cacheReader{bigendian.Reader{Rest: data}}
	version := r.Number(2)
	if version == 0x0504 {
		r.Bytes(r.Number(2)) // the header
	} else if version != 0x0503 {
		return owner, nil, errBadCache
	}
	owner = r.principal()
	tickets = map[principal]*credential{}
	for len(r.Rest) > 0 && !r.Failed {
		client := r.principal()
		r.principal() // the service as it was asked for, perhaps without a realm
		c, ticket := r.credential(version)
		// The cache's own settings are stored as entries whose ticket is none.
		if r.Failed || client != owner || c.ticket.Unmarshal(ticket) != nil {
			continue
		}
		c.service = principalOf(c.ticket.SName, c.ticket.Realm)
		if other := tickets[c.service]; other == nil || c.end.After(other.end) {
			tickets[c.service] = c
		}
	}
	if r.Failed {
		return principal{}, nil, errBadCache
	}
	return owner, tickets, nil
}

// A cacheReader reads the records of a ticket cache.
type cacheReader struct{ bigendian.Reader }

func (r *cacheReader) time() time.Time { return time.Unix(int64(r.Number(4)), 0) }

func (r *cacheReader) principal() principal {
	r.Number(4) // the name's type
	count := r.Number(4)
	realm := string(r.Blob())
	var parts []string
	for ; count > 0 && !r.Failed; count-- {
		parts = append(parts, string(r.Blob()))
	}
	return principal{strings.Join(parts, "/"), realm}
}

func (r *cacheReader) credential(version uint32) (c *credential, ticket []byte) {
	c = new(credential)
	c.key.KeyType = int32(r.Number(2))
	if version == 0x0503 {
		r.Number(2) // the type again
	}
	c.key.KeyValue = r.Blob()
	authenticated := r.time()
	start := r.time()
	if start.Unix() == 0 {
		start = authenticated
	}
	c.setLife(start, r.time())
	c.renewUntil = r.time()
	r.Bytes(5)    // the flags
	for range 2 { // the addresses, and the authorization data
		for n := r.Number(4); n > 0 && !r.Failed; n-- {
			r.Number(2)
			r.Blob()
		}
	}
	ticket = r.Blob()
	r.Blob() // the second ticket
	return c, ticket
}
