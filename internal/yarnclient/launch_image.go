package yarnclient

import (
	"cmp"
	"maps"
	"strings"

	"heddle/internal/yarn"
)

// RuntimePrefix begins the variables by which a container asks for an image.
const RuntimePrefix = "YARN_CONTAINER_RUNTIME_"

// imageRelayScript is relayScript for any POSIX shell, with whatever cat and wc an image has.
//
//   - Hadoop's nodes ignore a request for an image unless they have LinuxContainerExecutor, so it checks where it is.
//   - Not every dd counts its bytes, so a relay measures its log when it has ended.
//   - There is no pipefail, so the outcomes are lines on descriptor 4, which "conclude" reads.
const imageRelayScript = `if test -z "$HEDDLE_IMAGE" && test ! -e /.dockerenv && test ! -e /run/.containerenv; then
  echo 'This node has ignored the request for an image, so the command was not run.' >&2
  exit 126
fi
for tool in cat wc; do
  command -v $tool >/dev/null || { echo "The image has no $tool, which is needed to copy the output." >&2; exit 127; }
done
signals='` + RelaySignals + `'
trap '' $signals
echo '` + RelayHeading + `' ><LOG_DIR>/` + RelayLog + ` || exit
run_command() { trap : $signals; exec </dev/null 2>&1 >&3 3>&- 4>&-; eval "$` + CommandVariable + `"; }
relay() {
  { cat >><LOG_DIR>/$1 && size=$(wc -c < <LOG_DIR>/$1) && echo $size bytes copied >&2; } 2>><LOG_DIR>/` + RelayLog + ` || echo failed >&4
}
relayed() {
  { { (run_command); echo exit $? >&4; after_exit; } | relay stderr; } 3>&1 | relay stdout
  echo end >&4
}
conclude() {
  status=137 failed=
  while read -r outcome code && test $outcome != end; do
    if test $outcome = exit; then status=$code; else failed=1; fi
  done
  test -z "$failed" || echo 'The output could not be written to the logs. The log named ` + RelayLog + ` may say why.' >&2
  exit ${failed:-$status}
}
`

const (
	imageUntilEOFScript  = imageRelayScript + "after_exit() { :; }\nrelayed 4>&1 | conclude"
	imageUntilExitScript = imageRelayScript + "after_exit() { (sleep 5 && echo end >&4) >/dev/null 2>&1 3>&- & }\n" +
		"{ relayed 4>&1 & } | conclude"
)

// LaunchInImage is Launch, or LaunchUntilEOF, for a process in an image, which need not have bash. The image is named as nodes
// know it: see ResolveImages.
func LaunchInImage(
	image string, untilEOF bool, words []string, env map[string]string, files map[string]yarn.LocalResource,
) (yarn.ContainerLaunchContext, error) {
	withImage := maps.Collect(maps.All(env))
	kind := cmp.Or(env[RuntimePrefix+"TYPE"], "docker")
	withImage[RuntimePrefix+"TYPE"] = kind
	withImage[RuntimePrefix+strings.ToUpper(kind)+"_IMAGE"] = image
	shell := dialect{script: imageUntilExitScript, quote: quotePOSIX, exec: "exec"}
	if untilEOF {
		shell.script = imageUntilEOFScript
	}
	launch, err := launchWith(shell, words, withImage, files)
	if err == nil {
		launch.Env["HEDDLE_IMAGE_ENTRYPOINT"] = "false"
	}
	return launch, err
}

// inSingleQuotes also breaks up a node's markers, such as {{ and <LOG_DIR>, with a pair of quotes.
var inSingleQuotes = strings.NewReplacer(`'`, `'\''`, `{`, `{''`, `}`, `}''`, `<`, `<''`)

// quotePOSIX is quoteWord for a shell that lacks $'...'.
func quotePOSIX(word string) string {
	return inDoubleQuotes.Replace("'" + inSingleQuotes.Replace(word) + "'")
}
