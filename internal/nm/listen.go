package nm

import (
	"context"
	"fmt"
	"log/slog"
	"net"

	"heddle/internal/port"
)

// listen opens a port, and says what strangers can do through it if they can reach it.
func (p endpoint) listen(ctx context.Context, log *slog.Logger, risk string) (net.Listener, error) {
	listener, err := port.Listen(ctx, net.JoinHostPort(p.host, p.number), p.key)
	if err != nil {
		return nil, err
	}
	if !port.IsLoopback(listener) {
		log.Warn(fmt.Sprintf("this node listens on %s, and anyone who reaches it can %s; "+
			"use a firewall, or close it by making 127.0.0.1 the host in %s", listener.Addr(), risk, p.hostKey))
	}
	return listener, nil
}
