package nm

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/text/encoding"

	"heddle/internal/bom"
	"heddle/internal/conf"
	"heddle/internal/service"
	"heddle/internal/subprocess"
)

// A descriptorKind is something that a node can report of itself: its label, or its attributes.
type descriptorKind[T any] struct {
	noun        string // for messages
	keys        string // what the names of its settings start with
	configured  string // the last part of the name of the setting that gives the value
	advice      string // for a value that the ResourceManager refuses
	fromSetting func(text string) (T, error)
	fromScript  func(output string) (T, error)
	equal       func(a, b T) bool
}

func (k *descriptorKind[T]) providerKey() string { return k.keys + "provider" }

func (k *descriptorKind[T]) scriptKey() string { return k.providerKey() + ".script.path" }

// providerSettings say how a node learns a descriptor. With neither a value nor a script, it reports none.
type providerSettings[T any] struct {
	kind                      *descriptorKind[T]
	configured                *T       // for the provider "config"
	script                    []string // the program and its arguments, for the provider "script"
	interval, timeout, resync time.Duration
}

func readProviderSettings[T any](r *conf.Reader, kind *descriptorKind[T]) providerSettings[T] {
	key := kind.providerKey()
	s := providerSettings[T]{
		kind:     kind,
		interval: r.Millis(key+".fetch-interval-ms", 10*time.Minute, -time.Millisecond),
		timeout:  r.Millis(key+".fetch-timeout-ms", 20*time.Minute, time.Millisecond),
		resync:   r.Millis(kind.keys+"resync-interval-ms", 2*time.Minute, 0),
	}
	configured := r.String(key+"."+kind.configured, "")
	script := append([]string{r.String(kind.scriptKey(), "")}, r.List(key+".script.opts", "")...)
	switch provider := r.String(key, ""); strings.ToLower(provider) {
	case "":
	case "config":
		value, err := kind.fromSetting(configured)
		if err != nil {
			r.Fail(key+"."+kind.configured, err.Error(), "")
		}
		s.configured = &value
	case "script":
		if script[0] == "" {
			r.Warn(key, "there is no script, so the node reports no "+kind.noun, "set "+kind.scriptKey())
		} else {
			s.script = script
		}
	default:
		r.WarnOfLoss(key, "applications that ask for a node's "+kind.noun,
			fmt.Sprintf("%.200s is not loaded, so the node reports no %s", provider, kind.noun), "use config or script")
	}
	return s
}

func (s providerSettings[T]) check(m *conf.Machine) {
	if s.script == nil {
		return
	}
	if err := conf.CanRun(s.script[0]); err != nil {
		m.Warn(s.kind.scriptKey(), fmt.Sprintf("the node reports no %s: %v", s.kind.noun, err), "name a program that the node can run")
	}
}

// A provider finds a descriptor that the node reports to the ResourceManager, and decides when to send it.
// Hadoop: NodeDescriptorsProvider and NodeStatusUpdaterImpl.CachedNodeDescriptorHandler.
type provider[T any] struct {
	providerSettings[T]
	log   *slog.Logger
	value atomic.Pointer[T] // nil while the node knows none

	// Only the statusUpdater's goroutine uses these.
	sent    *T // the last value that the ResourceManager has answered
	sentAt  time.Time
	refused bool
}

// run is ready once the value is known, or the script has failed to give it.
func (p *provider[T]) run(ctx context.Context, ready func()) error {
	p.value.Store(p.configured)
	p.refresh(ctx)
	ready()
	if p.script != nil && p.interval > 0 {
		service.Every(ctx, p.interval, func() { p.refresh(ctx) })
	}
	<-ctx.Done()
	return nil
}

func (p *provider[T]) refresh(ctx context.Context) {
	if p.script == nil {
		return
	}
	value, err := p.runScript(ctx)
	if err == nil {
		p.value.Store(&value)
	} else if ctx.Err() == nil {
		p.log.Warn("the script in "+p.kind.scriptKey()+" failed, so there is no change to the node's "+p.kind.noun, "error", err)
	}
}

func (p *provider[T]) runScript(ctx context.Context) (value T, err error) {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	output, err := subprocess.Command{Path: p.script[0], Args: p.script[1:]}.Output(ctx)
	if err != nil {
		return value, err
	}
	text, err := bom.Decode(output, encoding.Nop) // a script may only print a file
	if err != nil {
		return value, err
	}
	return p.kind.fromScript(string(text))
}

// toSend is the value for the next heartbeat, or nil if that need not carry one. A value is sent when it has changed, and again every
// resync interval. A refused one is sent more often, so that a node joins its partition soon after an operator has added that.
func (p *provider[T]) toSend() *T {
	const refusedResync = 5 * time.Second
	value := p.value.Load()
	since := time.Since(p.sentAt)
	if value != nil && p.wasSent(value) && since < p.resync && (!p.refused || since < refusedResync) {
		return nil
	}
	return value
}

func (p *provider[T]) wasSent(value *T) bool { return p.sent != nil && p.kind.equal(*value, *p.sent) }

// recordResponse records whether the ResourceManager has accepted a value that was sent, and logs each change of that.
func (p *provider[T]) recordResponse(value *T, accepted bool, diagnostics string) {
	if value == nil {
		return
	}
	noun := p.kind.noun
	switch changed := !p.wasSent(value) || p.refused == accepted; {
	case changed && accepted:
		p.log.Info("the ResourceManager has accepted this node's "+noun, noun, *value)
	case changed:
		p.log.Warn("the ResourceManager does not accept this node's "+noun+"; "+p.kind.advice, noun, *value, "reason", diagnostics)
	}
	p.sent = value
	p.sentAt = time.Now()
	p.refused = !accepted
}
