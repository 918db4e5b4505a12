package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/docker/go-units"

	"heddle/internal/conf"
	"heddle/internal/rm/hosts"
	"heddle/internal/service"
	"heddle/internal/yarn"
)

func refreshNodes(ctx context.Context, a admin) error {
	graceful := a.has("-g")
	if graceful && !a.has("-client") && !a.has("-server") {
		return usagef("-g needs -client, to wait here, or -server, to return at once")
	}
	seconds, err := a.number("-g", -1, -1, math.MaxInt32)
	if err != nil {
		return err
	}
	how := yarn.NodeRefresh{Graceful: graceful, HasTimeout: graceful, Timeout: time.Duration(seconds) * time.Second}
	if err := a.client.RefreshNodes(ctx, how); err != nil {
		return err
	}
	warnOfHostLists(a.commandLine)
	if graceful && a.has("-client") {
		if err := awaitDecommissioning(ctx, a, seconds); err != nil {
			return err
		}
	}
	return a.done()
}

// warnOfHostLists prints the warnings about the lists of included and excluded hosts. The response to a refresh has no
// field for them, so it reads this machine's copy of the lists, if there is one.
func warnOfHostLists(c *commandLine) {
	r := c.config.Reader()
	hosts.Read(r)
	for _, warning := range r.Warnings() {
		notef(c.command, "warning: %v", warning)
	}
}

// awaitDecommissioning polls once a second until no node is decommissioning. If some still are a few seconds after the
// limit, it has them decommissioned at once. A negative limit is none. Hadoop: RMAdminCLI.refreshNodes.
func awaitDecommissioning(ctx context.Context, a admin, limit int64) error {
	const margin = 5
	for waited := int64(0); limit < 0 || waited < limit+margin; waited++ {
		if err := service.Sleep(ctx, time.Second); err != nil {
			return err
		}
		nodes, err := a.client.Decommissioning(ctx)
		if err != nil {
			return err
		}
		if len(nodes) == 0 {
			a.printLine("Graceful decommissioning completed in %d seconds.", waited)
			return nil
		}
		a.printLine("Nodes '%s' are still decommissioning.", strings.Join(each(nodes, yarn.NodeID.String), ","))
	}
	a.printLine("Graceful decommissioning not completed in %d seconds, issuing forceful decommissioning command.", limit)
	return a.client.RefreshNodes(ctx, yarn.NodeRefresh{})
}

func updateNodeResource(ctx context.Context, a admin) error {
	resize, err := parseResize(a.given["-updateNodeResource"], a.settings.Types)
	if err != nil {
		return usageError{err}
	}
	if err := a.client.ResizeNodes(ctx, []yarn.NodeResize{resize}); err != nil {
		return err
	}
	return a.done()
}

// parseResize reads "NODE MB VCORES [MILLISECONDS]" or "NODE name=amount,... [MILLISECONDS]".
func parseResize(words []string, types yarn.ResourceTypes) (r yarn.NodeResize, err error) {
	r.ID, err = parseNodeID(words[0])
	if err != nil {
		return r, err
	}
	pairs := words[1]
	rest := words[2:]
	if !strings.Contains(pairs, "=") && len(rest) > 0 {
		pairs = fmt.Sprintf("%s=%s,%s=%s", yarn.MemoryName, words[1], yarn.VCoresName, words[2])
		rest = words[3:]
	}
	r.Size, err = parseSize(pairs, types)
	if err != nil {
		return r, err
	}
	millis := int64(-1)
	if len(rest) > 0 {
		millis, err = wholeNumber("the timeout", strings.Join(rest, " "), math.MinInt32, math.MaxInt32)
	}
	r.OverCommitTimeout = time.Duration(millis) * time.Millisecond
	return r, err
}

func parseSize(pairs string, types yarn.ResourceTypes) (size yarn.Resource, err error) {
	var given [yarn.Dimensions]bool
	for _, pair := range conf.SplitList(pairs) {
		name, amount, _ := strings.Cut(pair, "=")
		i, counted := types.Index(strings.TrimSpace(name))
		if !counted {
			return size, fmt.Errorf("%q is not a resource type; write MB VCORES, or memory-mb=8Gi,vcores=4", name)
		}
		amount = strings.TrimSpace(amount)
		if i == yarn.Memory {
			amount = inMebibytes(amount)
		}
		size[i], err = wholeNumber(name, amount, 0, yarn.MaxAmount)
		if err != nil {
			return size, err
		}
		given[i] = true
	}
	if !given[yarn.Memory] || !given[yarn.VCores] {
		return size, errors.New("give both memory-mb and vcores")
	}
	return size, nil
}

// inMebibytes converts an amount with one of Hadoop's units, where Gi is a power of two and G of ten.
func inMebibytes(amount string) string {
	if strings.TrimRight(amount, "0123456789") == "" {
		return amount
	}
	bytes, err := units.FromHumanSize(amount)
	if binary, found := strings.CutSuffix(amount, "i"); found {
		bytes, err = units.RAMInBytes(binary)
	}
	if err != nil {
		return amount
	}
	return fmt.Sprint(bytes / units.MiB)
}
