package jobhistory

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"

	"heddle/internal/conf"
)

// The files in Settings.Dir.
const (
	siteFile   = "history-site.xml"
	policyFile = "history-policy.xml"
	secretFile = "cookie-secret"
	log4jFile  = "history-log4j.properties"
)

// authenticationType is a way to log in to a web port that needs no keytab. With a provider that is no URL it lets nobody
// in, which leaves only a signed cookie.
const authenticationType = "ldap"

// The JVM's ports are read from its log, so the user's log4j.properties must not apply. SecurityLogger would log the secret name.
const log4j = `log4j.rootLogger=INFO,console
log4j.logger.SecurityLogger=WARN
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d{ISO8601} %p %c{2}: %m%n
`

// A guard holds the secrets without which one JVM serves nobody.
type guard struct {
	user         string // the only name in the service ACLs of its RPC ports
	cookieSecret string
}

func newGuard() guard { return guard{user: rand.Text(), cookieSecret: rand.Text()} }

// write saves the JVM's settings, which go on top of the cluster's.
func (g guard) write(dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	const authentication = "hadoop.http.authentication."
	site := map[string]string{
		AddressKey:                           "127.0.0.1:0",
		WebAddressKey:                        "127.0.0.1:0",
		"mapreduce.jobhistory.admin.address": "127.0.0.1:0",
		"mapreduce.jobhistory.bind-host":     "127.0.0.1",
		"yarn.http.policy":                   "HTTP_ONLY",

		"hadoop.security.authorization":  "true",
		"mapreduce.cluster.acls.enabled": "false", // they would be held against the secret name
		// Looking up the groups of the secret name would put it on the command line of `id`.
		"hadoop.security.group.mapping": "org.apache.hadoop.security.NullGroupsMapping",

		"hadoop.http.filter.initializers":         "org.apache.hadoop.security.AuthenticationFilterInitializer",
		authentication + "type":                   authenticationType,
		authentication + "ldap.providerurl":       "none",
		authentication + "ldap.basedn":            "none",
		authentication + "signer.secret.provider": "file",
		authentication + "signature.secret.file":  filepath.Join(dir, secretFile),
		"hadoop.http.logs.enabled":                "false",

		"mapreduce.jobhistory.recovery.enable": "false",
		"yarn.log-aggregation.retain-seconds":  "-1", // the ResourceManager deletes old logs
	}
	policy := map[string]string{}
	for _, key := range []string{
		"service.authorization.default.acl", "mrhs.client.protocol.acl", "mrhs.admin.refresh.protocol.acl",
	} {
		policy["security."+key] = g.user
	}
	return errors.Join(
		conf.Write(filepath.Join(dir, siteFile), site),
		conf.Write(filepath.Join(dir, policyFile), policy),
		os.WriteFile(filepath.Join(dir, secretFile), []byte(g.cookieSecret), 0o600),
		os.WriteFile(filepath.Join(dir, log4jFile), []byte(log4j), 0o600),
	)
}
