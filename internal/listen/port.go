package listen

import (
	"context"
	"fmt"
	"net"
	"os"
	"strings"
	"time"
)

// Listen opens a TCP port. Its error names the setting that the address came from.
func Listen(ctx context.Context, address, setting string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; set %s to a free address of this machine", err, setting)
	}
	return listener, nil
}

// Number is the port that a listener was given.
func Number(listener net.Listener) int32 { return int32(listener.Addr().(*net.TCPAddr).Port) }

// PublicName replaces a wildcard with the machine's full name, which is how HDFS names the hosts of its blocks.
func PublicName(ctx context.Context, host string) string {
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
