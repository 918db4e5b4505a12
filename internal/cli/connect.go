package cli

import (
	"errors"
	"fmt"

	"heddle/internal/client"
	"heddle/internal/conf"
	"heddle/internal/protocol"
)

// withClient calls use with a client of the configured cluster.
func withClient(c *conf.Config, use func(*client.Client) error) error {
	settings, err := client.ParseSettings(c)
	if err != nil {
		return err
	}
	cluster := client.New(settings)
	defer cluster.Close()
	return explainUnreachable(use(cluster), c, "yarn.resourcemanager.address")
}

// explainUnreachable adds, to an error that names an address of the ResourceManager, where that address was set.
func explainUnreachable(err error, c *conf.Config, addressKey string) error {
	if !errors.Is(err, protocol.ErrUnreachable) {
		return err
	}
	for _, key := range []string{addressKey, "yarn.resourcemanager.hostname"} {
		if p, set := c.Lookup(key); set {
			return fmt.Errorf("%w\n%w", err, &conf.Error{At: p, Problem: "the address comes from here", Fix: "start the ResourceManager, or correct it"})
		}
	}
	return fmt.Errorf("%w\nThat is the default, as nothing sets %s. Point --conf or HADOOP_CONF_DIR at a cluster's configuration, "+
		"or start one with `heddle local`", err, addressKey)
}
