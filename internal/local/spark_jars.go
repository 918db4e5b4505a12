package local

import (
	"cmp"
	_ "embed"
	"os"
	"path/filepath"
	"strings"
)

// Containers use the jars of the Spark that submits where they are, which Spark would otherwise zip, copy and unpack for each
// job. Not every installation allows that, and which one submits is known only then. Spark's launcher is a bash script, so a
// script in BASH_ENV decides. Wherever that does not run, the jars are shipped. Spark's own hook, spark-env.sh, would take
// SPARK_CONF_DIR, and so hide the user's settings from whatever sets that variable only if it is unset.
const (
	bashHook    = "BASH_ENV"
	dirVariable = "HEDDLE_LOCAL_DIR"

	// sparkJarsHook is expanded by each bash that runs a script. It may outlive the cluster in a shell, so it makes sure that no
	// other user has made the directory anew.
	sparkJarsHook = `${SPARK_HOME:+$(d=${` + dirVariable + `-}; [[ -O $d && ! -L $d ]] && echo "$d/` + workDir + "/" + sparkJarsFile + `")}`

	// sparkJarsEnd tells sparkJarsScript's entry of a class path from one of the user's, which may mean a directory in an image.
	sparkJarsEnd = "/./*"
)

//go:embed spark_jars.bash
var sparkJarsScript []byte

func (d *directory) writeSparkJarsScript() error {
	return os.WriteFile(d.join(workDir, sparkJarsFile), sparkJarsScript, 0o644)
}

// sparkJarsEnv is empty if the user has a BASH_ENV of their own.
func (d *directory) sparkJarsEnv() []string {
	if hook := os.Getenv(bashHook); hook != "" && hook != sparkJarsHook {
		return nil
	}
	target, _ := filepath.EvalSymlinks(d.path) // empty on failure
	return []string{bashHook + "=" + sparkJarsHook, dirVariable + "=" + cmp.Or(target, d.path)}
}

// sparkJarsIn returns the directories that sparkJarsScript has put on a container's class path. One in an image needs them mounted.
func sparkJarsIn(env map[string]string) (dirs []string) {
	for entry := range strings.SplitSeq(strings.ReplaceAll(env["CLASSPATH"], "<CPS>", ":"), ":") {
		if dir, isOurs := strings.CutSuffix(entry, sparkJarsEnd); isOurs && filepath.IsAbs(dir) {
			dirs = append(dirs, filepath.Clean(dir))
		}
	}
	return dirs
}
