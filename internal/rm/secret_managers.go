package rm

import (
	"context"
	"sync"
	"time"

	"heddle/internal/auth"
	"heddle/internal/conf"
	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// keys sign the three kinds of token. Only the AMs' key is stored: nodes get the other two when they register.
type keys struct{ am, node, container *auth.SecretManager }

// keyRollIntervals are how long each key serves before its successor is announced.
type keyRollIntervals struct{ am, node, container time.Duration }

func readKeyRollIntervals(r *conf.Reader) keyRollIntervals {
	read := func(kind string) time.Duration {
		return r.Seconds(prefix+kind+"-tokens.master-key-rolling-interval-secs", 24*time.Hour, time.Second)
	}
	return keyRollIntervals{read("am-rm"), read("nm"), read("container")}
}

// rollKeys replaces each key in two steps. Between them, whoever has not expired has called, and learnt of the next one.
func (d *activeServices) rollKeys(ctx context.Context, ready func()) error {
	s := d.settings
	var rolling sync.WaitGroup
	rolling.Go(func() { d.roll(ctx, d.keys.am, s.keyRolls.am, s.core.AMExpiry, d.store.SaveAMRMKeys, nil) })
	rolling.Go(func() { d.roll(ctx, d.keys.node, s.keyRolls.node, s.nodeExpiry, nil, core.NMTokenKeyChanged{}) })
	rolling.Go(func() { d.roll(ctx, d.keys.container, s.keyRolls.container, s.nodeExpiry, nil, nil) })
	ready()
	rolling.Wait()
	return nil
}

// roll tends one ring. Where they are not nil, save comes before each change, and activated follows each activation.
func (d *activeServices) roll(ctx context.Context, ring *auth.SecretManager, interval, expiry time.Duration, save func(auth.Keys) error, activated core.Input) {
	for {
		now := ring.Keys()
		next, wait := now.Roll(), interval
		if !now.Next.IsZero() {
			next, wait = now.Activate(), expiry+expiry/2
		}
		if !d.listenFor(ctx, wait) {
			return
		}
		if save != nil {
			if err := save(next); err != nil {
				d.log.Warn("a key stays in use, because its successor cannot be stored", "reason", err)
				continue
			}
		}
		if ring.Set(next); next.Next.IsZero() && activated != nil {
			d.loop.notifyFirst(ctx, activated)
		}
	}
}

// newsFor is the key that a node has yet to learn, or none. One that missed a whole roll needs the current key.
func newsFor(ring *auth.SecretManager, known int32) yarn.MasterKey {
	keys := ring.Keys()
	newest := keys.Next
	if newest.IsZero() {
		newest = keys.Current
	}
	if newest.ID == known {
		return yarn.MasterKey{}
	}
	return newest
}
