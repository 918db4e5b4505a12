package cli

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func parseWords(t *testing.T, line string) (*commandLine, error) {
	t.Helper()
	words := strings.Split(line, " ")
	cmd, err := findCommand(words[0])
	if err != nil {
		t.Fatal(err)
	}
	return cmd.parse(words[1:])
}

func TestParse(t *testing.T) {
	for line, want := range map[string]string{
		// Heddle's own commands.
		"run -n 2 ls -l --local":                 "map[-n:[2]] [ls -l --local]",
		"run --n=2 -local -- -- x":               "map[--local:[] -n:[2]] [-- x]",
		"run --name --detach x":                  "map[--name:[--detach]] [x]",
		"run --name -- --tasks - x":              "map[--name:[--] --tasks:[-]] [x]",
		"run --queue a --queue b x":              "map[--queue:[b]] [x]",
		`run --env A="1" --env "B" x`:            `map[--env:[A="1" "B"]] [x]`,
		"run --detach --detach=false --local=1":  "map[--local:[]] []",
		"run -Da=1 -D b=2 -D=c=3 --then -Dd=4 x": "map[--then:[-Dd=4] -D:[a=1 b=2 c=3]] [x]",
		"run -h --bogus":                         "map[-help:[]] []",
		"why -Da=1 app --json":                   "map[--json:[] -D:[a=1]] [app]",
		"check -- -odd --strict":                 "map[--strict:[]] [-odd]",
		"local --":                               "map[] []",

		// Hadoop's commands.
		"application --LIST -appstates A B -appStates C": "map[-appStates:[A B C] -list:[]] []",
		`logs -size -5 -am -1 2 -logFiles "a" -Dk=v`:     "map[-D:[k=v] -am:[-1 2] -log_files:[a] -size:[-5]] []",
		"rmadmin -refreshNodes -g60 -server":             "map[-g:[60] -refreshNodes:[] -server:[]] []",
		"rmadmin -refreshNodes -g -client":               "map[-client:[] -g:[] -refreshNodes:[]] []",
		"top -Delay=5":                                   "map[-delay:[5]] []",
	} {
		c, err := parseWords(t, line)
		if err != nil {
			t.Errorf("%s: %v", line, err)
		} else if got := fmt.Sprint(c.given, c.operands); got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}

func TestParseRefusesMistakes(t *testing.T) {
	for line, want := range map[string]string{
		"run --LOCAL x":             `"--LOCAL" is not a flag; did you mean --local?`,
		"run -n":                    "write it as -n N",
		"run --output= x":           `--output "": it is empty`,
		"run --detach=maybe x":      `--detach "maybe": give true or false, or the flag alone`,
		"why app other":             `unexpected argument "other"`,
		"version -Dkey=value":       `"-Dkey" is not a flag`,
		"application -status -list": "write it as -status ID",
		"application -list=true":    "write it as -list",
		"node -list -Dkey":          `-D "key": write -D key=value`,
	} {
		_, err := parseWords(t, line)
		if _, isUsage := errors.AsType[usageError](err); !isUsage || err.Error() != want {
			t.Errorf("%s: got %v, want the usage error %s", line, err, want)
		}
	}
}
