package nm

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"heddle/internal/conf"
	"heddle/internal/nm/launch"
)

const (
	keyWhitelist     = prefix + "env-whitelist"
	keyAdminEnv      = prefix + "admin-env"
	defaultWhitelist = "JAVA_HOME,HADOOP_COMMON_HOME,HADOOP_HDFS_HOME,HADOOP_CONF_DIR,CLASSPATH_PREPEND_DISTCACHE," +
		"HADOOP_YARN_HOME,HADOOP_HOME,PATH,LANG,TZ"
)

// readLaunch reads the settings that apply to every container's launch.
func readLaunch(r *conf.Reader) launch.Settings {
	env := nodeEnvironment()
	s := launch.Settings{
		Inherited: map[string]string{}, Admin: readAdminEnv(r), NodeEnv: env, JavaHome: env["JAVA_HOME"],
		Home:      r.String(prefix+"user-home-dir", "/home/"),
		KillDelay: r.Millis(prefix+"sleep-delay-before-sigkill.ms", 250*time.Millisecond, 0),
		TailBytes: r.Int64(prefix+"container.stderr.tail.bytes", 4096, 0, 1<<20),
	}
	for _, name := range r.List(keyWhitelist, defaultWhitelist) {
		valid := checkVariable(r, keyWhitelist, name)
		if value, set := env[name]; valid && set {
			s.Inherited[name] = value
		}
	}
	return s
}

// readAdminEnv takes NAME=value pairs from the list, and whole values, which may hold commas, from admin-env.NAME.
func readAdminEnv(r *conf.Reader) map[string]string {
	admin := map[string]string{}
	for _, pair := range r.List(keyAdminEnv, "MALLOC_ARENA_MAX=$MALLOC_ARENA_MAX") {
		if name, value, found := strings.Cut(pair, "="); !found {
			r.Warn(keyAdminEnv, fmt.Sprintf("%q is not NAME=value", pair), "set a value with commas as "+keyAdminEnv+".NAME")
		} else if checkVariable(r, keyAdminEnv, name) {
			admin[name] = value
		}
	}
	for _, key := range r.Names(keyAdminEnv + ".") {
		name := strings.TrimPrefix(key, keyAdminEnv+".")
		value := r.String(key, "")
		if checkVariable(r, key, name) {
			admin[name] = value
		}
	}
	return admin
}

// checkVariable reports whether a name can be that of an environment variable, and warns if not.
func checkVariable(r *conf.Reader, key, name string) bool {
	valid := launch.IsVariableName(name)
	if !valid {
		r.Warn(key, fmt.Sprintf("%q is not the name of a variable, and is left out", name), "use letters, digits and _")
	}
	return valid
}

// nodeEnvironment is the node's own environment, with what Hadoop's start scripts would have added for containers to
// inherit.
func nodeEnvironment() map[string]string {
	env := map[string]string{}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	env["MALLOC_ARENA_MAX"] = cmp.Or(env["MALLOC_ARENA_MAX"], "4") // glibc's default makes a JVM much larger
	if env["JAVA_HOME"] == "" {
		if home, found := javaOnPath(); found {
			env["JAVA_HOME"] = home // commands run $JAVA_HOME/bin/java
		}
	}
	return env
}

func javaOnPath() (home string, found bool) {
	java, err := exec.LookPath("java")
	if err == nil {
		java, err = filepath.EvalSymlinks(java)
	}
	if err != nil {
		return "", false
	}
	return strings.CutSuffix(java, "/bin/java")
}
