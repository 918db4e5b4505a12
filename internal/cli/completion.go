package cli

import (
	"context"
	"fmt"
	"strings"
)

var completionCommand = command{
	name:     "completion",
	synopsis: "bash|zsh",
	summary:  "Print a script that completes commands and flags in a shell",
	about:    "Prints a script that makes Tab complete the commands and their flags. In zsh, run compinit first.",
	examples: []string{"source <(heddle completion bash)", "source <(heddle completion zsh)"},
	operands: trailingOperands,
	run:      printCompletion,
}

// In each script, %[1]s is the program, %[2]s its commands, and %[3]s the cases that give each command's flags.
var completionScripts = map[string]string{
	"bash": `_%[1]s_complete() {
  local choices= word=${COMP_WORDS[COMP_CWORD]}
  if ((COMP_CWORD == 1)); then
    choices='%[2]s'
  elif [[ $word == -* ]]; then
    case ${COMP_WORDS[1]} in
%[3]s    esac
  fi
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}
complete -o default -F _%[1]s_complete %[1]s
`,
	"zsh": `#compdef %[1]s
_%[1]s_complete() {
  local choices=
  if ((CURRENT == 2)); then
    choices='%[2]s'
  elif [[ $PREFIX == -* ]]; then
    case $words[2] in
%[3]s    esac
  fi
  compadd -- ${=choices} || _files
}
compdef _%[1]s_complete %[1]s
# From a file in $fpath, this script is run by the first Tab.
[[ $funcstack[1] != _%[1]s ]] || _%[1]s_complete
`,
}

func printCompletion(_ context.Context, c *commandLine) error {
	script, known := completionScripts[strings.Join(c.operands, " ")]
	if !known {
		return usagef("name the shell: bash or zsh")
	}
	var listed []string
	var cases strings.Builder
	for _, cmd := range listedCommands() {
		var flags []string
		for _, o := range cmd.listedOptions() {
			flags = append(flags, o.spellings()...)
		}
		listed = append(listed, cmd.name)
		fmt.Fprintf(&cases, "      %s) choices='%s' ;;\n", strings.TrimSuffix(cmd.name+"|"+cmd.alias, "|"), strings.Join(flags, " "))
	}
	_, err := fmt.Printf(script, program(), strings.Join(listed, " "), cases.String())
	return err
}
