package cli

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"strings"

	"heddle/internal/client"
	"heddle/internal/protocol"
	"heddle/internal/rm/web"
)

var rmadminCommand = command{
	name:     "rmadmin",
	synopsis: "-refreshQueues [--dry-run] [--conf DIR] [-D key=value]...",
	summary:  "Make the ResourceManager read its queues again",
	about: `Makes the ResourceManager read its own queue file again. The change is all or nothing, and running work is
untouched. With --dry-run, nothing changes: it shows how each effective limit would, and which applications that affects.`,
	examples: []string{"heddle rmadmin -refreshQueues --dry-run", "heddle rmadmin -refreshQueues"},
	setup:    setupRMAdmin,
}

func setupRMAdmin(flags *flag.FlagSet) action {
	config := addConfigFlags(flags)
	refresh := flags.Bool("refreshQueues", false, "read the queue file again")
	dryRun := flags.Bool("dry-run", false, "only show what would change")
	return func(ctx context.Context, _ []string) error {
		if !*refresh {
			return usagef("say what to do: -refreshQueues")
		}
		c, err := config.load()
		if err != nil {
			return err
		}
		settings, err := client.ParseSettings(c)
		if err != nil {
			return err
		}
		if !*dryRun {
			admin := protocol.NewAdminClient(settings.Options(settings.Admin))
			defer admin.Close()
			return explainUnreachable(admin.RefreshQueues(ctx), c, "yarn.resourcemanager.admin.address")
		}
		var preview web.Preview
		if err := askWeb(ctx, c, settings, web.PreviewRoute, &preview); err != nil {
			return err
		}
		_, err = fmt.Print(printable(describePreview(preview)))
		return err
	}
}

func describePreview(preview web.Preview) string {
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
				fmt.Fprintf(table, "  %s\t%s\n", l.Name, l.To)
			} else {
				fmt.Fprintf(table, "  %s\t%s\t-> %s\n", l.Name, cmp.Or(l.From, "(none)"), cmp.Or(l.To, "(none)"))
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
