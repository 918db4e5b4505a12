package cli

import (
	"context"
	"slices"
	"strings"

	"heddle/internal/protocol"
	"heddle/internal/yarnclient"
)

var rmadminCommand = command{
	name:     "rmadmin",
	synopsis: "-refreshQueues [--dry-run [FILE]] | -refreshNodes [-g [SECONDS] -client|-server] | ...",
	summary:  "Make the ResourceManager read its files again, resize a node, or fail over",
	about: `Makes the ResourceManager read a part of its own configuration again, as Hadoop's ` + "`yarn rmadmin`" + ` does.
A refresh of the queues is all or nothing, and running work is untouched.`,
	examples: []string{
		"heddle rmadmin -refreshQueues --dry-run",
		"heddle rmadmin -refreshQueues --dry-run new-queues.xml",
		"heddle rmadmin -refreshNodes -g 3600 -server",
		"heddle rmadmin -updateNodeResource worker7:45454 65536 16",
		"heddle rmadmin -getAllServiceState",
	},
	options: slices.Concat(haOptions, labelOptions, []option{
		{name: "-refreshQueues", usage: "read the queue file again", verb: refreshQueues, takes: []string{"--dry-run"}},
		{
			name:   "--dry-run",
			values: "[FILE]",
			usage:  "with -refreshQueues: only show what would change, and for whom; FILE is tried as the queue file",
		},
		{
			name:  "-refreshNodes",
			usage: "read the lists of included and excluded hosts again",
			verb:  asAdmin(refreshNodes),
			takes: []string{"-g", "-client", "-server"},
		},
		{
			name:   "-g",
			alias:  "-graceful",
			values: "[SECONDS]",
			usage:  "with -refreshNodes: let excluded nodes finish their work, for at most so long",
		},
		{name: "-client", usage: "with -g: wait here until they have"},
		{name: "-server", usage: "with -g: return at once"},
		{
			name:   "-updateNodeResource",
			values: "NODE SIZE [TIMEOUT...]",
			usage:  "resize a node; SIZE is 'MB VCORES' or memory-mb=8Gi,vcores=4",
			verb:   asAdmin(updateNodeResource),
		},
		{name: "-refreshNodesResources", usage: "read dynamic-resources.xml again", verb: refresh(protocol.Admin.RefreshNodeSizes)},
		{
			name:  "-refreshClusterMaxPriority",
			usage: "read yarn.cluster.max-application-priority again",
			verb:  refresh(protocol.Admin.RefreshMaxPriority),
		},
		{name: "-refreshAdminAcls", usage: "read yarn.admin.acl again", verb: refresh(protocol.Admin.RefreshAdminACLs)},
		{name: "-refreshUserToGroupsMappings", usage: "look up users' groups afresh", verb: refresh(protocol.Admin.RefreshGroups)},
		{
			name:  "-refreshSuperUserGroupsConfiguration",
			usage: "read hadoop.proxyuser.* again",
			verb:  refresh(protocol.Admin.RefreshProxyUsers),
		},
		{name: "-refreshServiceAcl", usage: "read hadoop-policy.xml again", verb: refresh(protocol.Admin.RefreshServiceACLs)},
		{name: "-getGroups", values: "[USER...]", usage: "list users' groups, as the ResourceManager sees them", verb: asAdmin(listGroups)},
	}),
	hadoop: &hadoopRules{
		unsupported: map[string][]string{
			federation: {"-subClusterId"},
			"a store of node labels apart from the ResourceManager":                   {"-directlyAccessNodeLabelStore"},
			"observers, nor has YARN":                                                 {"-transitionToObserver"},
			"it, nor has YARN; use -transitionToStandby and then -transitionToActive": {"-failover"},
		},
		failedStatus: statusReturned,
	},
}

// An admin is a command line of rmadmin, with a client of the ResourceManager's admin service.
type admin struct {
	*commandLine
	client   protocol.Admin
	settings yarnclient.Settings
}

// asAdmin wraps a verb of rmadmin, so that it runs once the admin service has answered.
func asAdmin(act func(context.Context, admin) error) action {
	return func(ctx context.Context, c *commandLine) error {
		settings, err := yarnclient.ParseSettings(c.config)
		if err != nil {
			return err
		}
		client := protocol.NewAdminClient(settings.Options(settings.Admin))
		defer client.Close()
		err = probe(ctx, settings.AtEachRM(settings.Admin), func(ctx context.Context) error {
			_, err := client.Groups(ctx, settings.User)
			return err
		})
		if err == nil {
			err = act(ctx, admin{c, client, settings})
		}
		return explainUnreachable(err, c.config, "yarn.resourcemanager.admin.address")
	}
}

func refresh(method func(protocol.Admin, context.Context) error) action {
	return asAdmin(func(ctx context.Context, a admin) error {
		if err := method(a.client, ctx); err != nil {
			return err
		}
		return a.done()
	})
}

func refreshQueues(ctx context.Context, c *commandLine) error {
	if c.has("--dry-run") {
		return previewQueues(ctx, c)
	}
	return refresh(protocol.Admin.RefreshQueues)(ctx, c)
}

func listGroups(ctx context.Context, a admin) error {
	users := a.given["-getGroups"]
	if len(users) == 0 {
		users = []string{a.settings.User}
	}
	var p plainText
	byUser := map[string][]string{}
	for _, user := range users {
		groups, err := a.client.Groups(ctx, user)
		if err != nil {
			return err
		}
		byUser[user] = append([]string{}, groups...)
		p.linef("%s", strings.Join(append([]string{user, ":"}, groups...), " "))
	}
	return a.show(p.String(), byUser)
}
