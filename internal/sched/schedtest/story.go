package schedtest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"heddle/internal/conf"
	"heddle/internal/sched"
)

// A Loader reads a policy's configuration.
type Loader[C sched.Config] func(*conf.Config, sched.Settings) (C, []*conf.Error, error)

// Run plays every story at path, which is a file or a directory.
func Run[C sched.Config](t *testing.T, path string, load Loader[C]) {
	datadriven.Walk(t, path, func(t *testing.T, file string) {
		var players []*Player
		datadriven.RunTest(t, file, func(t *testing.T, d *datadriven.TestData) string {
			block := d.Input
			if d.Cmd == "cluster" {
				players = nil
				for _, mode := range []string{"heartbeat", "global"} {
					if len(d.CmdArgs) == 0 || d.HasArg(mode) {
						players = append(players, NewPlayer(t, mode, load))
					}
				}
			} else {
				block = firstLine(d) + "\n" + block
			}
			if len(players) == 0 {
				d.Fatalf(t, "a story begins with: cluster [heartbeat|global]")
			}
			return playAll(t, d, players, block)
		})
	})
}

// firstLine puts back together the step that datadriven has taken apart.
func firstLine(d *datadriven.TestData) string {
	line := d.Cmd
	for _, arg := range d.CmdArgs {
		line += " " + arg.Key
		if len(arg.Vals) > 0 {
			line += "=(" + strings.Join(arg.Vals, ",") + ")"
		}
	}
	return line
}

func playAll(t *testing.T, d *datadriven.TestData, players []*Player, block string) (printed string) {
	for i, p := range players {
		out, err := p.Play(block)
		if err != nil {
			d.Fatalf(t, "in %s mode: %v", p.mode, err)
		}
		if i > 0 && out != printed {
			d.Fatalf(t, "the modes differ.\n%s:\n%s%s:\n%s", players[0].mode, printed, p.mode, out)
		}
		printed = out
	}
	return printed
}

// Play takes the steps in block, one to a line, and returns what they print. An error is a mistake in a step, or a
// broken invariant.
func (p *Player) Play(block string) (string, error) {
	p.out.Reset()
	for block != "" {
		var line string
		line, block, _ = strings.Cut(block, "\n")
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		s, err := parseStep(line)
		if err == nil {
			if s.verb == "file" {
				s.body, block, _ = strings.Cut(block+"\n", "\nend\n")
			}
			err = p.runStep(s)
		}
		if err != nil {
			return p.out.String(), fmt.Errorf("%s: %w", line, err)
		}
	}
	return p.out.String(), nil
}
