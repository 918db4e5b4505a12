package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"heddle/internal/rm/internalapi"
	"heddle/internal/yarnclient"
)

// previewQueues is `rmadmin -refreshQueues --dry-run`: it shows what a refresh would change.
func previewQueues(ctx context.Context, c *commandLine) error {
	settings, err := yarnclient.ParseSettings(c.config)
	if err != nil {
		return err
	}
	var preview internalapi.Preview
	if err := getWebJSON(ctx, c.config, settings, internalapi.PreviewRoute, &preview); err != nil {
		return err
	}
	return c.show(printable(describePreview(preview)), newPreviewJSON(preview))
}

func describePreview(preview internalapi.Preview) string {
	const listed = 10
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
		if apps := q.Applications; len(apps) > listed {
			fmt.Fprintf(&out, "  affects %s and %d more\n", strings.Join(apps[:listed], ", "), len(apps)-listed)
		} else if len(apps) > 0 {
			fmt.Fprintf(&out, "  affects %s\n", strings.Join(apps, ", "))
		}
	}
	if len(preview.Queues) == 0 {
		out.WriteString("No queue's limits would change.\n")
	}
	for _, warning := range preview.Warnings {
		fmt.Fprintf(&out, "warning: %s\n", warning)
	}
	return out.String() + "The refresh would succeed. Nothing was changed.\n"
}

type previewJSON struct {
	Queues   []queueChangeJSON `json:"queues"`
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
