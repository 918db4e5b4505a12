package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"heddle/internal/conf"
	"heddle/internal/protocol"
	"heddle/internal/service"
	"heddle/internal/yarn"
	"heddle/internal/yarnclient"
)

const clientAddressKey = "yarn.resourcemanager.address"

// connected wraps an action of one of Hadoop's commands, so that it runs with a client whose ResourceManager has answered.
func connected(act action) action {
	return func(ctx context.Context, c *commandLine) error {
		return withClient(c.config, func(cluster *yarnclient.Client) error {
			if err := probeRM(ctx, cluster); err != nil {
				return err
			}
			c.Client = cluster
			return act(ctx, c)
		})
	}
}

// withClient calls use with a client of the configured cluster.
func withClient(c *conf.Config, use func(*yarnclient.Client) error) error {
	settings, err := yarnclient.ParseSettings(c)
	if err != nil {
		return err
	}
	cluster := yarnclient.New(settings)
	defer cluster.Close()
	return explainUnreachable(use(cluster), c, clientAddressKey)
}

// probe makes a first call, so that an address where nothing answers is reported within seconds. Any response counts as
// an answer, even an error. With several addresses, it tries again for as long as a failover may take.
func probe(ctx context.Context, addresses []string, call func(context.Context) error) error {
	timeout := 5 * time.Second
	failover := len(addresses) > 1
	if failover {
		timeout = 20 * time.Second
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	noAnswer := fmt.Errorf("%w from %s within %v", protocol.ErrUnreachable, strings.Join(addresses, " or "), timeout)
	for {
		err := call(limited)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil && limited.Err() != nil:
			return noAnswer
		case !errors.Is(err, protocol.ErrUnreachable) && !errors.Is(err, yarn.ErrStandby):
			return nil
		case !failover:
			return err
		default:
			noAnswer = fmt.Errorf("no ResourceManager became active within %v: %w", timeout, err)
		}
		_ = service.Sleep(limited, 200*time.Millisecond) // if the time is up, the next call fails at once
	}
}

func probeRM(ctx context.Context, cluster *yarnclient.Client) error {
	s := cluster.Settings()
	return probe(ctx, s.AtEachRM(s.Client), func(ctx context.Context) error {
		_, err := cluster.RM.Metrics(ctx)
		return err
	})
}

// explainUnreachable adds, to the error of a ResourceManager that does not answer, the file and line that set its address.
func explainUnreachable(err error, c *conf.Config, addressKey string) error {
	if _, explained := errors.AsType[*conf.Error](err); explained || !errors.Is(err, protocol.ErrUnreachable) {
		return err
	}
	if c.Reader().Bool(protocol.FailoverKey, false) {
		p, _ := c.Lookup(protocol.RMIDsKey)
		return fmt.Errorf("%w\n%w", err, &conf.Error{At: p, Problem: "these are the ResourceManagers", Fix: "see `rmadmin -getAllServiceState`"})
	}
	for _, key := range []string{addressKey, "yarn.resourcemanager.hostname"} {
		if p, set := c.Lookup(key); set {
			source := &conf.Error{At: p, Problem: "the address comes from here", Fix: "start the ResourceManager, or correct it"}
			return fmt.Errorf("%w\n%w", err, source)
		}
	}
	return fmt.Errorf("%w\nThat is the default, as nothing sets %s. Point --conf or HADOOP_CONF_DIR at a cluster's configuration, "+
		"or start one with `heddle local`", err, addressKey)
}
