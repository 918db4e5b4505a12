package rm

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"heddle/internal/conf"
	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

const (
	dynamicResourcesFile = "dynamic-resources.xml"
	dynamicPrefix        = "yarn.resource.dynamic."
	dynamicNodesKey      = dynamicPrefix + "nodes"
)

// readNodeSizes reads dynamic-resources.xml, which may be missing. Hadoop: DynamicResourceConfiguration.
func readNodeSizes(c *conf.Config, minSize yarn.Resource) (core.NodeSizes, []*conf.Error, error) {
	c, err := c.With(dynamicResourcesFile)
	if err != nil {
		return nil, nil, err
	}
	r := c.Reader()
	sizes := core.NodeSizes{}
	used := map[string]bool{dynamicNodesKey: true}
	for _, name := range r.List(dynamicNodesKey, "") {
		id, err := yarn.ParseHostOrNode(name)
		if err != nil || id.Port == 0 {
			r.Fail(dynamicNodesKey, fmt.Sprintf("%.80q is not a node id", name), "write host:port, as `yarn node -list` does")
			continue
		}
		key := func(setting string) string {
			key := dynamicPrefix + name + "." + setting
			used[key] = true
			return key
		}
		memory := readNodeAmount(r, key("memory"), 8192, minSize[yarn.Memory])
		vcores := readNodeAmount(r, key("vcores"), 8, minSize[yarn.VCores])
		millis := r.Int(key("overcommittimeout"), -1, math.MinInt32, math.MaxInt32)
		sizes[id] = yarn.NodeResize{ID: id, Size: yarn.Size(memory, vcores), OverCommitTimeout: time.Duration(millis) * time.Millisecond}
	}
	for _, p := range c.Prefix(dynamicPrefix) {
		if !used[p.Name] && strings.TrimSpace(p.Value) != "" {
			r.Warn(p.Name, "ignored: it is not the memory, vcores or overcommittimeout of a listed node", "list the node in "+dynamicNodesKey)
		}
	}
	return sizes, r.Warnings(), r.Err()
}

// readNodeAmount warns of Hadoop's default, since that has nothing to do with the size of the node.
func readNodeAmount(r *conf.Reader, key string, def, least int64) int64 {
	if r.String(key, "") == "" {
		r.Warn(key, fmt.Sprintf("it is not set, so as in Hadoop the node gets %d, whatever it has", def), "set it in "+dynamicResourcesFile)
	}
	return r.Int64(key, def, least, yarn.MaxAmount)
}

// RefreshNodeSizes applies dynamic-resources.xml whole, or not at all. Hadoop: AdminService.refreshNodesResources.
func (a *adminService) RefreshNodeSizes(ctx context.Context) error {
	return a.asAdmin(ctx, "refreshNodesResources", func() error {
		err := a.reload(func(c *conf.Config) error {
			sizes, warnings, err := readNodeSizes(c, a.sched.MinSize)
			if err != nil {
				return err
			}
			for _, warning := range warnings {
				a.log.Warn(warning.Error())
			}
			_, err = callFirst(ctx, a.loop, core.ListNodeSizes{Sizes: sizes})
			return err
		})
		if err != nil {
			return err
		}
		return a.awaitWrites(ctx)
	})
}
