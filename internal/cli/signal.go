package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// stopSignals lists the signals that ask a command to stop. SIGHUP is left out if it is ignored, as under nohup.
func stopSignals() []os.Signal {
	signals := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	return signals
}

// untilSignal returns a context that the first stop signal ends, with the exitStatus of that signal as its cause.
// Later ones are ignored, since cleaning up is brief, and a signal often arrives twice: from the terminal and a parent.
func untilSignal() (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, stopSignals()...)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a write to a closed pipe then fails, and does not kill us before we clean up
	go func() {
		select {
		case s := <-signals:
			cancel(exitStatus(128 + s.(syscall.Signal)))
		case <-ctx.Done():
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		cancel(nil)
	}
}
