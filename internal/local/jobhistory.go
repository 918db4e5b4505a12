package local

import (
	"context"
	"maps"
	"os"
	"slices"

	"heddle/internal/keyvalue"
	"heddle/internal/listen"
	"heddle/internal/listen/peer"
	"heddle/internal/local/jobhistory"
)

// hasHistoryServer reports whether the cluster has its own history server for MapReduce, as it does unless the user names one.
func (p *configPlan) hasHistoryServer() bool {
	return p.user.Reader().String(jobhistory.AddressKey, "") == ""
}

// historyPorts are the settings that have the addresses of the cluster's history server.
func (p *configPlan) historyPorts() []string {
	if !p.hasHistoryServer() {
		return nil
	}
	return []string{jobhistory.AddressKey, jobhistory.WebAddressKey}
}

// runHistoryServer must start before the ResourceManager, which writes the addresses to the configuration.
func (c *Cluster) runHistoryServer(ctx context.Context, ready func()) (err error) {
	r := c.Config.Reader()
	access := listen.ReadAccess(c.Config, r)
	access.AnyLocalUser = peer.Supported() != nil // runResourceManager warns the user
	env := c.sharedEnv()
	maps.Copy(env, markEnv())
	c.jobHistory, err = jobhistory.Listen(ctx, jobhistory.Settings{
		Address:    c.plan.fixed[jobhistory.AddressKey],
		WebAddress: c.plan.fixed[jobhistory.WebAddressKey],
		Access:     access,
		ClassPath:  slices.Concat([]string{c.ConfDir()}, c.plan.jars),
		Env:        append(os.Environ(), keyvalue.Pairs(env)...),
		User:       r.String("user.name", "${user.name}"),
		Dir:        c.dir.join(workDir, historyServerDir),
		LogFile:    c.dir.join(logsDir, historyServerLog),
	}, c.log)
	if err != nil {
		return err
	}
	c.plan.fixed[jobhistory.AddressKey] = c.jobHistory.Address()
	c.plan.fixed[jobhistory.WebAddressKey] = c.jobHistory.WebAddress()
	ready()
	return c.jobHistory.Run(ctx)
}
