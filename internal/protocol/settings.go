package protocol

import (
	"fmt"
	"net"
	"slices"

	"heddle/internal/conf"
	"heddle/internal/port"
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
	host := port.ReadHost(r, rmPrefix+"hostname")
	address := func(key, number string) string {
		return net.JoinHostPort(port.ReadAddress(r, rmPrefix+key, host, number))
	}
	s := Settings{
		Client:    address("address", "8032"),
		Scheduler: address("scheduler.address", "8030"),
		Tracker:   address("resource-tracker.address", "8031"),
		Admin:     address("admin.address", "8033"),
		Web:       address("webapp.address", "8088"),
		Types:     readTypes(r),
	}
	return s, r.Err()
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
