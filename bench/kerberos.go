package main

import (
	"context"
	"errors"

	"heddle/bench/load"
	"heddle/e2e/harness"
	"heddle/internal/auth/kerberos"
	"heddle/internal/conf"
	"heddle/internal/rpc"
	"heddle/internal/sasl"
)

// kerberosThroughput is throughput as a secure site has it: Kerberos on both sides, and Heddle's metrics scraped each second.
func kerberosThroughput(ctx context.Context, s *session) error {
	return s.churnWithKerberos(ctx, "Throughput with Kerberos", 15, sasl.Authentication)
}

func privacyThroughput(ctx context.Context, s *session) error {
	return s.churnWithKerberos(ctx, "Throughput with Kerberos and privacy", 0, sasl.Privacy)
}

func (s *session) churnWithKerberos(ctx context.Context, row string, target float64, protection sasl.Protection) error {
	var setups []setup
	for _, p := range s.policies {
		setups = append(setups,
			setup{build: tuned, policy: p, variant: string(p), protection: protection},
			setup{build: heddle, policy: p, variant: string(p), protection: protection, scraped: true})
	}
	a := s.enter(ctx, setups, func(c *candidate) error { return s.joinAndChurn(ctx, c) })
	a.record(a.churn(ctx, row, target, s.window()))
	return nil
}

func kerberosSettings(protection sasl.Protection) map[string]string {
	return map[string]string{
		"hadoop.proxyuser." + load.ProxyUser + ".hosts": "127.0.0.1",
		"hadoop.proxyuser." + load.ProxyUser + ".users": load.User,
		rpc.ProtectionKey: protection.String(),
		"hadoop.http.authentication.kerberos.endpoint.whitelist": "/isActive,/metrics",
	}
}

// logIn starts the cluster's KDC, and returns how the load's users and nodes authenticate.
func (c cluster) logIn(ctx context.Context) (load.Logins, error) {
	if err := c.KDC.Start(ctx); err != nil {
		return load.Logins{}, err
	}
	keytab, keytabErr := c.KDC.Keytab(load.ProxyUser, load.ProxyUser)
	realm, realmErr := kerberos.ReadConfig(c.KDC.ConfigFile())
	site, siteErr := conf.Load(c.ConfDir, nil)
	if err := errors.Join(keytabErr, realmErr, siteErr); err != nil {
		return load.Logins{}, err
	}
	r := site.Reader()
	security := rpc.ReadSecurity(r, rmPrefix+"principal")
	logins := load.Logins{Users: security, Nodes: security}
	logins.Users.Login = realm.KeytabLogin(load.ProxyUser+"@"+harness.Realm, keytab)
	logins.Nodes.Login = realm.KeytabLogin(c.Settings["yarn.nodemanager.principal"], c.Settings["yarn.nodemanager.keytab"])
	return logins, r.Err()
}
