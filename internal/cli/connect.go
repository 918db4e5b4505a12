package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"heddle/internal/client"
	"heddle/internal/conf"
	"heddle/internal/protocol"
)

const clientAddressKey = "yarn.resourcemanager.address"

// withClient calls use with a client of the configured cluster.
func withClient(c *conf.Config, use func(*client.Client) error) error {
	settings, err := client.ParseSettings(c)
	if err != nil {
		return err
	}
	cluster := client.New(settings)
	defer cluster.Close()
	return explainUnreachable(use(cluster), c, clientAddressKey)
}

// greet makes a first call, so that an address where nothing answers is reported in seconds. A refusal is an answer.
func greet(ctx context.Context, address string, call func(context.Context) error) error {
	const patience = 5 * time.Second
	brief, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	switch err := call(brief); {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil && brief.Err() != nil:
		return fmt.Errorf("%w from %s within %v", protocol.ErrUnreachable, address, patience)
	case errors.Is(err, protocol.ErrUnreachable):
		return err
	}
	return nil
}

func greetRM(ctx context.Context, cluster *client.Client) error {
	return greet(ctx, cluster.Settings().Client, func(ctx context.Context) error {
		_, err := cluster.RM.Metrics(ctx)
		return err
	})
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
