package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"heddle/internal/rm/internalapi"
	"heddle/internal/yarn"
	"heddle/internal/yarnclient"
)

// listedApps is how many applications a preview names in one place.
const listedApps = 10

// previewQueues is `rmadmin -refreshQueues --dry-run`: it shows what a refresh would change.
func previewQueues(ctx context.Context, c *commandLine) error {
	settings, err := yarnclient.ParseSettings(c.config)
	if err != nil {
		return err
	}
	call := webCall{method: http.MethodGet, route: internalapi.PreviewRoute}
	if files := c.given["--dry-run"]; len(files) > 0 {
		call.method = http.MethodPost
		call.query = url.Values{"file": files}
		call.body, err = readCandidate(files[0])
		if err != nil {
			return err
		}
	}
	return showPreview(ctx, c, settings, call, "refresh")
}

// showPreview makes the call of a dry run, and prints its answer. The noun is for describePreview.
func showPreview(ctx context.Context, c *commandLine, settings yarnclient.Settings, call webCall, noun string) error {
	var preview internalapi.Preview
	if err := callWeb(ctx, c.config, settings, call, &preview); err != nil {
		return err
	}
	return c.show(printable(describePreview(preview, noun)), newPreviewJSON(preview))
}

func readCandidate(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, internalapi.MaxCandidateBytes+1))
	if len(text) > internalapi.MaxCandidateBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB; install it, and leave FILE out", path, internalapi.MaxCandidateBytes>>20)
	}
	return text, err
}

// describePreview calls what is tried by the given noun.
func describePreview(preview internalapi.Preview, noun string) string {
	var out strings.Builder
	for _, q := range preview.Queues {
		switch {
		case q.Added:
			fmt.Fprintf(&out, "%s is added\n", q.Path)
		case q.Removed:
			fmt.Fprintf(&out, "%s is removed\n", q.Path)
		default:
			fmt.Fprintf(&out, "%s changes\n", q.Path)
		}
		table := section(&out, "", 0)
		for _, l := range q.Limits {
			if q.Added {
				fmt.Fprintf(table, "  %s\t%s\n", limitLabel(l.Name), l.To)
			} else {
				fmt.Fprintf(table, "  %s\t%s\t-> %s\n", limitLabel(l.Name), cmp.Or(l.From, "(none)"), cmp.Or(l.To, "(none)"))
			}
		}
		table.Flush()
		if len(q.Applications) > 0 {
			fmt.Fprintf(&out, "  affects %s\n", yarn.SomeOf(q.Applications, listedApps))
		}
	}
	if len(preview.Queues) == 0 {
		out.WriteString("No queue's limits would change.\n")
	}
	printMoves(&out, "Whose next applications would go elsewhere (live ones stay where they are)", newMovesJSON(preview.Placement))
	for _, warning := range preview.Warnings {
		fmt.Fprintf(&out, "warning: %s\n", warning)
	}
	return out.String() + "The " + noun + " would succeed. Nothing was changed.\n"
}

type previewJSON struct {
	Queues   []queueChangeJSON `json:"queues"`
	Moves    []moveJSON        `json:"moves"`
	Warnings []string          `json:"warnings"`
}

type queueChangeJSON struct {
	Path         string              `json:"path"`
	Change       string              `json:"change"`
	Limits       []map[string]string `json:"limits"`
	Applications []string            `json:"applications"`
}

func newPreviewJSON(preview internalapi.Preview) previewJSON {
	all := previewJSON{Queues: []queueChangeJSON{}, Warnings: append([]string{}, preview.Warnings...)}
	all.Moves = newMovesJSON(preview.Placement)
	for _, q := range preview.Queues {
		j := queueChangeJSON{Path: q.Path, Change: "changed", Limits: []map[string]string{}, Applications: append([]string{}, q.Applications...)}
		if q.Added {
			j.Change = "added"
		} else if q.Removed {
			j.Change = "removed"
		}
		for _, l := range q.Limits {
			j.Limits = append(j.Limits, map[string]string{"name": l.Name, "from": l.From, "to": l.To})
		}
		all.Queues = append(all.Queues, j)
	}
	return all
}
