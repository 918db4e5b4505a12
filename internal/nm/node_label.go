package nm

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"heddle/internal/conf"
	"heddle/internal/service"
)

const (
	keyProvider    = prefix + "node-labels.provider"
	keyLabelScript = keyProvider + ".script.path"
)

// labelSettings say how a node learns its own label, which names its partition. With the zero value it reports none,
// and labels are set at the ResourceManager.
type labelSettings struct {
	configured                *string  // for the provider "config"
	script                    []string // the program and its arguments, for the provider "script"
	interval, timeout, resync time.Duration
}

func readLabelSettings(r *conf.Reader) labelSettings {
	s := labelSettings{
		interval: r.Millis(keyProvider+".fetch-interval-ms", 10*time.Minute, -time.Millisecond),
		timeout:  r.Millis(keyProvider+".fetch-timeout-ms", 20*time.Minute, time.Millisecond),
		resync:   r.Millis(prefix+"node-labels.resync-interval-ms", 2*time.Minute, 0),
	}
	configured := r.String(keyProvider+".configured-node-partition", "")
	script := append([]string{r.String(keyLabelScript, "")}, r.List(keyProvider+".script.opts", "")...)
	switch provider := r.String(keyProvider, ""); strings.ToLower(provider) {
	case "":
	case "config":
		s.configured = &configured
	case "script":
		if script[0] == "" {
			r.Warn(keyProvider, "there is no script, so the node reports no label", "set "+keyLabelScript)
		} else {
			s.script = script
		}
	default:
		r.WarnOfLoss(keyProvider, "applications that ask for a label",
			fmt.Sprintf("%.200s is not loaded, so the node reports no label", provider), "use config or script")
	}
	return s
}

// A labelProvider finds the label that a node reports under the distributed configuration of node labels, and decides
// when to send it. Hadoop: NodeLabelsProvider and NMDistributedNodeLabelsHandler.
type labelProvider struct {
	settings labelSettings
	log      *slog.Logger
	label    atomic.Pointer[string] // nil while the node knows none

	// Only the statusUpdater's goroutine uses these.
	sent    *string // the last label that the ResourceManager has answered
	sentAt  time.Time
	refused bool
}

// run is ready once the label is known, or the script has failed to give it.
func (p *labelProvider) run(ctx context.Context, ready func()) error {
	p.label.Store(p.settings.configured)
	p.runScript(ctx)
	ready()
	if p.settings.interval > 0 {
		service.Every(ctx, p.settings.interval, func() { p.runScript(ctx) })
	}
	<-ctx.Done()
	return nil
}

// runScript takes the label from the last NODE_PARTITION line that the script prints. Hadoop:
// ScriptBasedNodeLabelsProvider.
func (p *labelProvider) runScript(ctx context.Context) {
	script := p.settings.script
	if script == nil {
		return
	}
	scriptCtx, cancel := context.WithTimeout(ctx, p.settings.timeout)
	defer cancel()
	output, err := outputOf(scriptCtx, script)
	if errors.Is(err, syscall.ENOEXEC) { // it has no #! line, and Java would run it with /bin/sh
		output, err = outputOf(scriptCtx, append([]string{"/bin/sh"}, script...))
	}
	if err != nil {
		if ctx.Err() == nil {
			p.log.Warn("the script in "+keyLabelScript+" failed, so the node's label stays as it is", "error", err)
		}
		return
	}
	var label string
	for line := range strings.Lines(string(output)) {
		if name, found := strings.CutPrefix(line, "NODE_PARTITION:"); found {
			label = strings.TrimSpace(name)
		}
	}
	p.label.Store(&label)
}

func outputOf(ctx context.Context, command []string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.WaitDelay = time.Second
	return cmd.Output()
}

// labelToSend is the label for the next heartbeat, or nil if that need not carry one. A label is sent when it has
// changed, and again every resync interval. A refused one is sent more often, so that the node joins its partition soon
// after an operator has added that.
func (p *labelProvider) labelToSend() *string {
	const refusedResync = 5 * time.Second
	label := p.label.Load()
	since := time.Since(p.sentAt)
	unchanged := label != nil && p.sent != nil && *label == *p.sent
	if unchanged && since < p.settings.resync && (!p.refused || since < refusedResync) {
		return nil
	}
	return label
}

// recordResponse records whether the ResourceManager has accepted a label that was sent, and logs each change of that.
func (p *labelProvider) recordResponse(label *string, accepted bool, diagnostics string) {
	if label == nil {
		return
	}
	switch changed := p.sent == nil || *label != *p.sent || p.refused == accepted; {
	case changed && accepted:
		p.log.Info("the ResourceManager has accepted this node's label", "label", *label)
	case changed:
		p.log.Warn("the ResourceManager does not accept this node's label; it needs the label among the cluster's, "+
			"and yarn.node-labels.configuration-type=distributed", "label", *label, "reason", diagnostics)
	}
	p.sent = label
	p.sentAt = time.Now()
	p.refused = !accepted
}
