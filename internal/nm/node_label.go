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
)

const (
	keyProvider    = prefix + "node-labels.provider"
	keyLabelScript = keyProvider + ".script.path"
)

// labelSettings say how a node learns its own label. With the zero value, that is left to the ResourceManager.
type labelSettings struct {
	configured                *string
	script                    []string
	interval, timeout, resync time.Duration
}

func readLabelSettings(r *conf.Reader) labelSettings {
	s := labelSettings{
		interval: r.Millis(keyProvider+".fetch-interval-ms", 10*time.Minute, -time.Millisecond),
		timeout:  r.Millis(keyProvider+".fetch-timeout-ms", 20*time.Minute, time.Millisecond),
		resync:   r.Millis(prefix+"node-labels.resync-interval-ms", 2*time.Minute, 0),
	}
	given := r.String(keyProvider+".configured-node-partition", "")
	script := append([]string{r.String(keyLabelScript, "")}, r.List(keyProvider+".script.opts", "")...)
	switch provider := r.String(keyProvider, ""); strings.ToLower(provider) {
	case "":
	case "config":
		s.configured = &given
	case "script":
		if script[0] == "" {
			r.Warn(keyProvider, "there is no script, so the node reports no label", "set "+keyLabelScript)
		} else {
			s.script = script
		}
	default:
		r.Warn(keyProvider, fmt.Sprintf("%.200s is not loaded, so the node reports no label", provider), "use config or script")
	}
	return s
}

// A labelProvider is the label that a node reports as its own. Hadoop: NodeLabelsProvider and NMDistributedNodeLabelsHandler.
type labelProvider struct {
	settings labelSettings
	log      *slog.Logger
	label    atomic.Pointer[string] // nil while the node knows none

	// These belong to the updater.
	sent    *string
	sentAt  time.Time
	refused bool
}

// run is ready once the label is known, or the script has failed to give it.
func (p *labelProvider) run(ctx context.Context, ready func()) error {
	p.label.Store(p.settings.configured)
	p.runScript(ctx)
	ready()
	for tick := time.Tick(p.settings.interval); ; {
		select {
		case <-tick:
			p.runScript(ctx)
		case <-ctx.Done():
			return nil
		}
	}
}

func (p *labelProvider) runScript(ctx context.Context) {
	script := p.settings.script
	if script == nil {
		return
	}
	limited, cancel := context.WithTimeout(ctx, p.settings.timeout)
	defer cancel()
	output, err := outputOf(limited, script)
	if errors.Is(err, syscall.ENOEXEC) { // it has no #! line, which Java forgives
		output, err = outputOf(limited, append([]string{"/bin/sh"}, script...))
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

// labelToSend is the label for a heartbeat: one that has changed, or was refused, or has not been told for a while.
// A refused one is offered more often, so that the node joins a partition soon after an operator has added it.
func (p *labelProvider) labelToSend() *string {
	const refusedResync = 5 * time.Second
	label, since := p.label.Load(), time.Since(p.sentAt)
	if label != nil && p.sent != nil && *label == *p.sent && since < p.settings.resync && (!p.refused || since < refusedResync) {
		return nil
	}
	return label
}

// recordResponse takes the ResourceManager's verdict on a label that was sent, and logs each change of it.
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
	p.sent, p.sentAt, p.refused = label, time.Now(), !accepted
}
