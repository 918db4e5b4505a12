package launch

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// script returns launch_container.sh. The application's values and command go between double quotes with no escaping,
// so the shell expands them and parses the command twice: Spark's own quoting counts on that. What the node adds is
// quoted, and stays literal. Hadoop: ContainerExecutor.writeLaunchEnv.
func script(settings Settings, spec Spec, mark uint64) []byte {
	var out bytes.Buffer
	shell := "/bin/bash"
	if spec.Runtime != nil {
		shell = spec.Runtime.Shell()
	}
	out.WriteString("#!" + shell + "\n")
	if spec.Runtime == nil { // an image's shell may lack these options, and inherits the limits from the host's
		writeLimits(&out, spec, mark)
	}
	if spec.RunAs != nil {
		out.WriteString("umask 027\n") // as container-executor does
	}
	if filepath.Base(shell) == "bash" {
		out.WriteString("set -o pipefail -e\n")
	} else {
		out.WriteString("set -e\n")
	}

	_, byNode := relayedByNode(settings, spec)
	env := withAdmin(spec.Context.Env, settings)
	if byNode && !mentions(env, "LC_ALL") {
		out.WriteString(skipLocale)
	}

	own := ownVariables(settings, spec)
	for _, name := range slices.Sorted(maps.Keys(settings.Inherited)) {
		if !isSetByImage(spec, name) {
			fmt.Fprintf(&out, "export %s=%s\n", name, quote(settings.Inherited[name], unquoted))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(own)) {
		if name != "HOME" || !isSetByImage(spec, name) {
			fmt.Fprintf(&out, "export %s=%s\n", name, quote(own[name], unquoted))
		}
	}
	out.WriteString("export JVM_PID=$$\n")

	for name, value := range env {
		if _, taken := own[name]; taken || name == "JVM_PID" {
			delete(env, name)
		} else {
			env[name] = expand(value, settings, spec)
		}
	}
	for _, name := range dependencyOrder(env) {
		fmt.Fprintf(&out, "export %s=\"%s\"\n", name, insertText(env[name], logDirMarker, spec.LogDir, false))
	}
	if byNode {
		out.WriteString(relayedCommand)
		return out.Bytes()
	}
	command := expand(strings.Join(spec.Context.Command, " "), settings, spec)
	fmt.Fprintf(&out, "exec %s -c \"%s\"\n", shell, insertText(command, logDirMarker, spec.LogDir, true))
	return out.Bytes()
}

// mentions reports whether the value of any variable has a name in it.
func mentions(env map[string]string, name string) bool {
	for _, value := range env {
		if strings.Contains(value, name) {
			return true
		}
	}
	return false
}

// writeLimits writes the commands of bash that mark a container's processes, and limit their number.
func writeLimits(out *bytes.Buffer, spec Spec, mark uint64) {
	out.WriteString(markCommand(mark))
	if spec.MaxProcesses > 0 {
		fmt.Fprintf(out, "ulimit -S -u %d\n", spec.MaxProcesses)
	}
}

// ownVariables are those that the node sets, and an application cannot override. Hadoop: ContainerLaunch.sanitizeEnv.
func ownVariables(settings Settings, spec Spec) map[string]string {
	own := map[string]string{
		"HADOOP_TOKEN_FILE_LOCATION": filepath.Join(spec.WorkDir, tokenFile),
		"CONTAINER_ID":               spec.ID.String(),
		"NM_HOST":                    spec.Node.Host,
		"NM_PORT":                    strconv.Itoa(int(spec.Node.Port)),
		"NM_HTTP_PORT":               strconv.Itoa(int(spec.HTTPPort)),
		"LOCAL_DIRS":                 strings.Join(spec.LocalDirs, ","),
		"LOCAL_USER_DIRS":            strings.Join(spec.UserDirs, "/,") + "/",
		"LOG_DIRS":                   strings.Join(spec.LogDirs, ","),
		"USER":                       spec.User,
		"LOGNAME":                    spec.User,
		"HOME":                       settings.Home,
		"PWD":                        spec.WorkDir,
		"LOCALIZATION_COUNTERS":      spec.Counters,
	}
	maps.Copy(own, spec.Devices)
	for name, meta := range spec.Services {
		own["NM_AUX_SERVICE_"+name] = base64.StdEncoding.EncodeToString(meta)
	}
	return own
}

const namePattern = `[A-Za-z_][A-Za-z0-9_]*`

var (
	variableName          = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^` + namePattern + `$`) })
	bareVariableReference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$` + namePattern) })
)

var variableReference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\\.|\$(?:\{#?)?(` + namePattern + `)`) // the first choice skips an escaped $
})

// IsVariableName reports whether a shell can export a variable of this name.
func IsVariableName(name string) bool { return variableName().MatchString(name) }

// Environment is an application's variables with the operator's additions, before any shell has expanded them.
func Environment(settings Settings, app map[string]string) map[string]string {
	return withAdmin(app, settings)
}

// withAdmin adds the operator's variables (admin-env) to a copy of the application's. Where both set one, the
// operator's value is appended after a colon, unless it refers to the application's itself. Hadoop:
// Apps.setEnvFromInputProperty.
func withAdmin(app map[string]string, settings Settings) map[string]string {
	env := make(map[string]string, len(app)+len(settings.Admin))
	maps.Copy(env, app)
	for name, value := range settings.Admin {
		if earlier, set := app[name]; set && !slices.Contains(referencedVariables(value), name) {
			env[name] = earlier + ":"
		} else {
			env[name] = ""
		}
		env[name] += bareVariableReference().ReplaceAllStringFunc(value, func(found string) string {
			if value, set := app[found[1:]]; set {
				return value
			}
			return settings.NodeEnv[found[1:]]
		})
	}
	return env
}

func referencedVariables(value string) (names []string) {
	if !strings.Contains(value, "$") {
		return nil
	}
	for _, match := range variableReference().FindAllStringSubmatch(value, -1) {
		names = append(names, match[1])
	}
	return names
}

// dependencyOrder sorts the variables so that each comes after those that its value refers to. The reference that would
// close a cycle is ignored.
func dependencyOrder(env map[string]string) []string {
	order := make([]string, 0, len(env))
	seen := make(map[string]bool, len(env))
	var visit func(name string)
	visit = func(name string) {
		value, set := env[name]
		if !set || seen[name] {
			return
		}
		seen[name] = true
		for _, needed := range referencedVariables(value) {
			visit(needed)
		}
		order = append(order, name)
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		visit(name)
	}
	return order
}

const (
	logDirMarker   = "<LOG_DIR>"
	addOpensMarker = "<ADD_OPENS>"
	addOpens       = "--add-opens=java.base/java.lang=ALL-UNNAMED --add-exports=java.base/sun.net.dns=ALL-UNNAMED " +
		"--add-exports=java.base/sun.net.util=ALL-UNNAMED"
)

var portableMarkers = strings.NewReplacer("<CPS>", ":", "{{", "$", "}}", "")

// expand replaces every marker but <LOG_DIR>, whose replacement needs quoting. Hadoop: ContainerLaunch.expandEnvironment.
func expand(text string, settings Settings, spec Spec) string {
	if strings.Contains(text, addOpensMarker) {
		options := addOpens
		if isOldJava(settings, spec) {
			options = ""
		}
		text = strings.ReplaceAll(text, addOpensMarker, options)
	}
	return portableMarkers.Replace(text)
}

var javaBefore17 = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^JAVA_VERSION="(\d|1[0-6])\D`) })

// isOldJava reports whether the container's Java is older than 17. It looks at the container's JAVA_HOME, or else the
// node's. Hadoop goes by the JVM that runs the NodeManager.
func isOldJava(settings Settings, spec Spec) bool {
	if spec.Runtime != nil {
		if release := javaReleaseInImage(spec); release != nil {
			return javaBefore17().Match(release)
		}
	}
	for _, home := range []string{spec.Context.Env["JAVA_HOME"], settings.JavaHome} {
		if home == "" {
			continue
		}
		home = strings.TrimPrefix(portableMarkers.Replace(home), "$PWD/")
		if !filepath.IsAbs(home) {
			home = filepath.Join(spec.WorkDir, home)
		}
		if file, err := spec.RunAs.OpenRegular(filepath.Join(home, "release")); err == nil {
			const longest = 64 << 10
			release, _ := io.ReadAll(io.LimitReader(file, longest))
			_ = file.Close()
			return javaBefore17().Match(release)
		}
	}
	return false
}
