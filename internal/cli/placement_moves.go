package cli

import (
	"cmp"
	"fmt"
	"strings"

	"heddle/internal/rm/internalapi"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// A moveJSON says whose applications a change of the queue file would place elsewhere. `check` and a dry run both show it.
type moveJSON struct {
	User         string   `json:"user,omitempty"`
	Group        string   `json:"group,omitempty"`
	Name         string   `json:"name,omitempty"`
	Asked        string   `json:"asked"`
	From         string   `json:"from"`
	To           string   `json:"to"`
	Applications []string `json:"applications"`
}

func newMovesJSON(changes []internalapi.PlacementChange) []moveJSON {
	moves := []moveJSON{}
	for _, c := range changes {
		moves = append(moves, moveJSON{c.User, c.Group, c.AppName, c.Asked, c.From, c.To, append([]string{}, c.Applications...)})
	}
	return moves
}

func printMoves(out *strings.Builder, title string, moves []moveJSON) {
	if len(moves) > 0 {
		fmt.Fprintln(out, title)
	}
	for _, m := range moves {
		fmt.Fprintf(out, "  %s, naming %s: %s -> %s\n", m.who(), m.askedWords(), destinationWords(m.From), destinationWords(m.To))
		if len(m.Applications) > 0 {
			fmt.Fprintf(out, "    submitted so: %s\n", yarn.SomeOf(m.Applications, listedApps))
		}
	}
}

func (m moveJSON) who() string {
	switch {
	case m.User != "":
		return "user " + m.User
	case m.Group != "":
		return "group " + m.Group
	case m.Name != "":
		return "applications named " + m.Name
	}
	return "anyone else"
}

func (m moveJSON) askedWords() string {
	if m.Asked == sched.AnyQueue {
		return "a queue"
	}
	return cmp.Or(m.Asked, "no queue")
}

func destinationWords(path string) string {
	if path == sched.AnyQueue {
		return "that queue"
	}
	return cmp.Or(path, "refused")
}
