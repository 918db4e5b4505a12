package protocol

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"heddle/internal/conf"
	"heddle/internal/yarn"
)

// Settings are what daemons and clients must agree on: where the ResourceManager is, and what the cluster counts.
// Each address is host:port.
type Settings struct {
	Client    string // serves Applications
	Scheduler string // serves Masters
	Tracker   string
	Admin     string
	Web       string
	Types     yarn.ResourceTypes
}

const (
	rmPrefix = "yarn.resourcemanager."
	typesKey = "yarn.resource-types"
)

// ReadSettings reads Settings, with Hadoop's defaults.
func ReadSettings(c *conf.Config) (Settings, error) {
	r := c.Reader()
	host := r.String(rmPrefix+"hostname", "0.0.0.0")
	if !isHost(strings.Trim(host, "[]")) {
		r.Fail(rmPrefix+"hostname", fmt.Sprintf("%q is not a host", host), "give a name or an IP address, without a port")
		host = "0.0.0.0" // so that one mistake is one error
	}
	s := Settings{
		Client:    readAddress(r, "address", host, "8032"),
		Scheduler: readAddress(r, "scheduler.address", host, "8030"),
		Tracker:   readAddress(r, "resource-tracker.address", host, "8031"),
		Admin:     readAddress(r, "admin.address", host, "8033"),
		Web:       readAddress(r, "webapp.address", host, "8088"),
		Types:     readTypes(r),
	}
	return s, r.Err()
}

func isHost(s string) bool {
	_, err := netip.ParseAddr(s)
	return err == nil || s != "" && !strings.ContainsAny(s, ":/,${} \t\n")
}

// readAddress gives a bare host the default port, as Hadoop's NetUtils.createSocketAddr does.
func readAddress(r *conf.Reader, key, defaultHost, defaultPort string) string {
	text := r.String(rmPrefix+key, defaultHost)
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port = strings.Trim(text, "[]"), defaultPort
	}
	host = strings.TrimSpace(host) // a ${variable} brings its own line breaks
	if _, err := strconv.ParseUint(port, 10, 16); err != nil || !isHost(host) {
		r.Fail(rmPrefix+key, fmt.Sprintf("%q is not an address", text), "write host:port, such as rm.example.com:"+defaultPort)
	}
	return net.JoinHostPort(host, port)
}

func readTypes(r *conf.Reader) (types yarn.ResourceTypes) {
	for _, name := range r.List(typesKey, "") {
		if _, builtIn := yarn.ResourceTypes(nil).Index(name); builtIn {
			r.Fail(typesKey, name+" is always counted", "list only custom types, such as yarn.io/gpu")
		} else if !slices.Contains(types, name) {
			types = append(types, name)
		}
		if key := typesKey + "." + name + ".units"; r.String(key, "") != "" {
			r.Fail(key, "custom types are plain counts, without units", "remove this setting")
		}
	}
	if types.Len() > yarn.Dimensions {
		r.Fail(typesKey, fmt.Sprintf("there are %d custom types", len(types)),
			fmt.Sprintf("list at most %d", yarn.Dimensions-yarn.FirstCustom))
		return nil
	}
	return types
}
