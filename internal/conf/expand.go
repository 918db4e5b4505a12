package conf

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

const maxExpansions = 20

// variable matches the innermost ${name}.
var variable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{[^}$ ]+\}`) })

// expand replaces variables one at a time, and stops at the first that is
// unknown. On a loop it returns text as it was. Hadoop: Configuration.substituteVars.
func (c *Config) expand(text string) (string, error) { return expandWith(text, c.variable) }

func expandWith(text string, lookUp func(name string) (string, bool)) (string, error) {
	if !strings.Contains(text, "${") {
		return text, nil
	}
	result := text
	for range maxExpansions {
		at := variable().FindStringIndex(result)
		if at == nil {
			return result, nil
		}
		reference := result[at[0]:at[1]]
		value, ok := lookUp(reference[2 : len(reference)-1])
		if !ok {
			return result, nil
		}
		if strings.Contains(value, reference) {
			return text, nil
		}
		result = result[:at[0]] + value + result[at[1]:]
	}
	return text, fmt.Errorf("its ${variables} are not resolved after %d steps", maxExpansions)
}

func (c *Config) variable(name string) (string, bool) {
	if rest, ok := strings.CutPrefix(name, "env."); ok {
		return environment(rest)
	}
	c.usage.referred.LoadOrStore(name, nil)
	if p, ok := c.props[name]; ok {
		return p.Value, true
	}
	value, ok := builtins()[name]
	return value, ok
}

// environment reads X, X-default (if unset) or X:-default (if unset or empty).
func environment(expr string) (string, bool) {
	name, fallback, hasFallback := strings.Cut(expr, "-")
	if !hasFallback {
		return os.LookupEnv(name)
	}
	name, orEmpty := strings.CutSuffix(name, ":")
	if value, ok := os.LookupEnv(name); ok && (value != "" || !orEmpty) {
		return value, true
	}
	return fallback, true
}

// builtins are the Java system properties and Hadoop defaults that files refer to.
var builtins = sync.OnceValue(func() map[string]string {
	name := cmp.Or(os.Getenv("USER"), strconv.Itoa(os.Getuid()))
	home := os.Getenv("HOME")
	if u, err := user.Current(); err == nil {
		name = u.Username
		home = u.HomeDir
	}
	values := map[string]string{
		"user.name":       name,
		"user.home":       home,
		"java.io.tmpdir":  "/tmp",
		"file.separator":  "/",
		"path.separator":  ":",
		"java.home":       "${env.JAVA_HOME}",
		"hadoop.home.dir": "${env.HADOOP_HOME}",
		"yarn.home.dir":   cmp.Or(os.Getenv("HADOOP_YARN_HOME"), "${hadoop.home.dir}"),
		"hadoop.tmp.dir":  "/tmp/hadoop-${user.name}",
		"hadoop.log.dir":  cmp.Or(os.Getenv("HADOOP_LOG_DIR"), "${hadoop.tmp.dir}/logs"),
		"yarn.log.dir":    cmp.Or(os.Getenv("YARN_LOG_DIR"), "${hadoop.log.dir}"),
		"fs.defaultFS":    "file:///",
		"fs.default.name": "${fs.defaultFS}",

		"yarn.resourcemanager.hostname":                   "0.0.0.0",
		"yarn.resourcemanager.address":                    "${yarn.resourcemanager.hostname}:8032",
		"yarn.resourcemanager.webapp.address":             "${yarn.resourcemanager.hostname}:8088",
		"yarn.resourcemanager.max-completed-applications": "1000",
		"yarn.timeline-service.hostname":                  "0.0.0.0",
		"yarn.nodemanager.hostname":                       "0.0.0.0",
		"yarn.nodemanager.local-dirs":                     "${hadoop.tmp.dir}/nm-local-dir",
		"yarn.nodemanager.log-dirs":                       "${yarn.log.dir}/userlogs",
		"yarn.nodemanager.remote-app-log-dir":             "/tmp/logs",
	}
	if dir, err := os.Getwd(); err == nil {
		values["user.dir"] = dir
	}
	return values
})
