package listen

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"heddle/internal/conf"
)

// ReadHost reads a host that stands alone, such as a daemon's name or its bind-host. A blank one means the default.
func ReadHost(r *conf.Reader, key, defaultHost string) string {
	text := r.String(key, "")
	if text == "" {
		return defaultHost
	}
	host, number, ok := SplitAddress(text, "")
	if !ok || number != "" {
		r.Fail(key, fmt.Sprintf("%q is not a host", text), "give a name or an IP address, without a port")
		return defaultHost // so that one mistake is one error
	}
	return host
}

// ReadAddress reads an address with SplitAddress.
func ReadAddress(r *conf.Reader, key, defaultHost, defaultPort string) (host, number string) {
	text := r.String(key, defaultHost)
	host, number, ok := SplitAddress(text, defaultPort)
	if !ok {
		r.Fail(key, fmt.Sprintf("%q is not an address", text), "write host:port, such as host.example.com:"+defaultPort)
		return defaultHost, defaultPort
	}
	return host, number
}

// SplitAddress reads host:port, a bare host, or a URL, of which only the host and the port count. It takes all that
// Hadoop's NetUtils.createSocketAddr does, and also names with underscores and IPv6 addresses without brackets.
func SplitAddress(text, defaultPort string) (host, number string, ok bool) {
	text = strings.TrimSpace(text)
	if scheme, rest, isURL := strings.Cut(text, "://"); isURL && scheme != "" {
		text, _, _ = strings.Cut(rest, "/")
	}
	if end := strings.IndexAny(text, "?#"); end >= 0 {
		text = text[:end]
	}
	text = text[strings.LastIndexByte(text, '@')+1:]

	host, number, err := net.SplitHostPort(text)
	if err != nil {
		host = strings.Trim(text, "[]")
	}
	if number != "" {
		n, err := strconv.ParseUint(number, 10, 16)
		if err != nil {
			return "", "", false
		}
		number = strconv.FormatUint(n, 10)
	}
	host = decimalIPv4(strings.TrimSpace(host)) // a ${variable} brings its own line breaks
	return host, cmp.Or(number, defaultPort), isHost(host)
}

var (
	dottedQuad   = regexp.MustCompile(`^\d+\.\d+\.\d+\.\d+$`)
	leadingZeros = regexp.MustCompile(`\b0+(\d)`)
)

// decimalIPv4 rewrites the spellings that Java reads as addresses and Go would look up as names: 0, and 010.000.000.001.
func decimalIPv4(host string) string {
	switch {
	case host == "0":
		return "0.0.0.0"
	case dottedQuad.MatchString(host):
		return leadingZeros.ReplaceAllString(host, "$1")
	}
	return host
}

func isHost(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil || text != "" && !strings.ContainsAny(text, ":/,${} \t\r\n")
}
