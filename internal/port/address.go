package port

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"heddle/internal/conf"
)

// ReadHost reads a daemon's host name.
func ReadHost(r *conf.Reader, key, defaultHost string) string {
	host := strings.Trim(r.String(key, defaultHost), "[]")
	if !isHost(host) {
		r.Fail(key, fmt.Sprintf("%q is not a host", host), "give a name or an IP address, without a port")
		return defaultHost // so that one mistake is one error
	}
	return host
}

// ReadAddress reads host:port. A bare host gets the default port, as in Hadoop's NetUtils.createSocketAddr.
func ReadAddress(r *conf.Reader, key, defaultHost, defaultPort string) (host, number string) {
	text := r.String(key, defaultHost)
	host, number, err := net.SplitHostPort(text)
	if err != nil {
		host, number = strings.Trim(text, "[]"), defaultPort
	}
	host = strings.TrimSpace(host) // a ${variable} brings its own line breaks
	if _, err := strconv.ParseUint(number, 10, 16); err != nil || !isHost(host) {
		r.Fail(key, fmt.Sprintf("%q is not an address", text), "write host:port, such as host.example.com:"+defaultPort)
	}
	return host, number
}

func isHost(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil || text != "" && !strings.ContainsAny(text, ":/,${} \t\n")
}
