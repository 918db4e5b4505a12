package identity

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"heddle/internal/auth/unixuser"
	"heddle/internal/conf"
	"heddle/internal/ttlcache"
)

const (
	lookupTimeout = 10 * time.Second
	cacheSize     = 10_000 // a bound is needed, since callers choose the names
	// failureTTL is the longest that a failed look-up is remembered, so that users get their groups back soon after an outage.
	failureTTL = 5 * time.Second
)

type groupSettings struct {
	static           map[string][]string
	providers        providers
	ttl, negativeTTL time.Duration
}

func readGroupSettings(r *conf.Reader) groupSettings {
	const key = "hadoop.user.group.static.mapping.overrides"
	s := groupSettings{
		static:      map[string][]string{},
		providers:   readProviders(r),
		ttl:         r.Seconds("hadoop.security.groups.cache.secs", 300*time.Second, 0),
		negativeTTL: r.Seconds("hadoop.security.groups.negative-cache.secs", 30*time.Second, -time.Second),
	}
	for mapping := range strings.SplitSeq(r.String(key, "dr.who=;"), ";") {
		user, groups, _ := strings.Cut(mapping, "=")
		user = strings.TrimSpace(user)
		switch {
		case strings.Contains(groups, "=") || user == "" && groups != "":
			r.Fail(key, fmt.Sprintf("%.60q is not a mapping", mapping), "write user1=group1,group2;user2=group3")
		case user != "":
			s.static[user] = conf.SplitList(groups)
		}
	}
	return s
}

// A groupMapping finds a user's groups. Hadoop: Groups.
type groupMapping struct {
	static map[string][]string
	found  *ttlcache.Loader[membership]
}

// A membership is a user's groups.
type membership struct {
	groups     []string
	incomplete bool // a provider has failed, so the user may have more
}

// newGroupMapping never falls back on an answer that has expired, since the user may have left those groups.
func newGroupMapping(s groupSettings, lookup provider, log *slog.Logger) *groupMapping {
	return &groupMapping{static: s.static, found: ttlcache.NewLoader(cacheSize, func(user string) (membership, time.Duration) {
		groups, err := lookup(user)
		switch {
		case err != nil:
			log.Warn("cannot look up a user's groups, so the user lacks them for now", "user", user, "err", err)
			return membership{groups, true}, min(failureTTL, s.negativeTTL)
		case len(groups) == 0:
			return membership{}, s.negativeTTL
		}
		return membership{groups: groups}, s.ttl
	})}
}

func (m *groupMapping) of(user string) membership {
	if groups, ok := m.static[user]; ok {
		return membership{groups: groups}
	}
	if user == "" || len(user) > unixuser.MaxName { // the cache would keep a long one
		return membership{}
	}
	return m.found.Get(user)
}

// systemGroups gives a user who has no account no groups.
func systemGroups(user string) ([]string, error) {
	account, err := unixuser.LookUp(user)
	if errors.Is(err, unixuser.ErrUnknown) {
		return nil, nil
	}
	return account.GroupNames, err
}
