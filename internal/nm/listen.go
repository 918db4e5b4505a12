package nm

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strings"
	"time"

	"heddle/internal/nm/web"
)

// listen opens a port, and says what strangers can do through it if they can reach it.
func (p port) listen(ctx context.Context, log *slog.Logger, risk string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(p.host, p.number))
	if err != nil {
		return nil, fmt.Errorf("%w; set %s to a free address of this machine", err, p.key)
	}
	if !web.IsLoopback(listener) {
		log.Warn(fmt.Sprintf("this node listens on %s, and anyone who reaches it can %s; "+
			"use a firewall, or close it by making 127.0.0.1 the host in %s", listener.Addr(), risk, p.hostKey))
	}
	return listener, nil
}

func portOf(listener net.Listener) int32 { return int32(listener.Addr().(*net.TCPAddr).Port) }

// publicName replaces a wildcard with the machine's full name, which is how HDFS names the hosts of its blocks.
func publicName(ctx context.Context, host string) string {
	if !net.ParseIP(host).IsUnspecified() {
		return host
	}
	name, err := os.Hostname()
	if err != nil {
		return "localhost"
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if full, err := net.DefaultResolver.LookupCNAME(ctx, name); err == nil && strings.HasPrefix(full, name+".") {
		return strings.TrimSuffix(full, ".")
	}
	return name
}
