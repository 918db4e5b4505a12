package rm

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"heddle/internal/auth"
	"heddle/internal/conf"
	"heddle/internal/rm/core"
	"heddle/internal/rm/store"
	"heddle/internal/service"
	"heddle/internal/yarn"
)

// secretManagers hold the master keys of the three kinds of token. Only the AMRM keys are stored, so that running AMs can
// call the next ResourceManager. The other two are new at each start, and nodes learn them when they register again.
// Hadoop: RMSecretManagerService.
type secretManagers struct {
	amrm           *auth.SecretManager
	nmToken        *auth.SecretManager
	containerToken *auth.SecretManager
}

func newSecretManagers(amrmKeys auth.Keys) secretManagers {
	return secretManagers{
		amrm:           auth.NewSecretManager(amrmKeys),
		nmToken:        auth.NewSecretManager(auth.NewKeys()),
		containerToken: auth.NewSecretManager(auth.NewKeys()),
	}
}

// keyToAnnounce is the master key for a node's heartbeat response, or a zero one if the node has the newest. That is the
// next key during a roll, and otherwise the current key, for a node that has missed a whole roll.
// Hadoop: ResourceTrackerService.populateKeys.
func keyToAnnounce(secrets *auth.SecretManager, knownID int32) yarn.MasterKey {
	keys := secrets.Keys()
	newest := keys.Next
	if newest.IsZero() {
		newest = keys.Current
	}
	if newest.ID == knownID {
		return yarn.MasterKey{}
	}
	return newest
}

// keyRollIntervals are how long each master key is used before the next one is announced.
type keyRollIntervals struct{ amrm, nmToken, containerToken time.Duration }

func readKeyRollIntervals(r *conf.Reader) keyRollIntervals {
	read := func(kind string) time.Duration {
		return r.Seconds(prefix+kind+"-tokens.master-key-rolling-interval-secs", 24*time.Hour, time.Second)
	}
	return keyRollIntervals{amrm: read("am-rm"), nmToken: read("nm"), containerToken: read("container")}
}

// A keySchedule says how one master key is rolled.
type keySchedule struct {
	secrets  *auth.SecretManager
	interval time.Duration
	expiry   time.Duration // of the nodes or AMs that must learn of the next key

	save      func(auth.Keys) error // if not nil, it comes before each change
	activated func(context.Context) // if not nil, it follows each activation
}

func (m secretManagers) schedules(s Settings, state *store.Store, loop *eventLoop) []keySchedule {
	resendNMTokens := func(ctx context.Context) { loop.notifyFirst(ctx, core.NMTokenKeyActivated{}) }
	return []keySchedule{
		{secrets: m.amrm, interval: s.keyRolls.amrm, expiry: s.core.AMExpiry, save: state.SaveAMRMKeys},
		{secrets: m.nmToken, interval: s.keyRolls.nmToken, expiry: s.nodeExpiry, activated: resendNMTokens},
		{secrets: m.containerToken, interval: s.keyRolls.containerToken, expiry: s.nodeExpiry},
	}
}

// A keyRoller replaces master keys in two steps. First the next key is made, and announced in heartbeat responses or
// allocate responses. One and a half expiry intervals later it is activated. By then, every node or AM that has not expired
// has called, and has learnt of it. Hadoop: NMTokenSecretManagerInRM.rollMasterKey and activateNextMasterKey.
type keyRoller struct {
	clock *livenessClock
	log   *slog.Logger
}

func (r *keyRoller) rollAll(schedules []keySchedule) service.Func {
	return service.ReadyAtOnce(func(ctx context.Context) error {
		var rolling sync.WaitGroup
		for _, schedule := range schedules {
			rolling.Go(func() { r.roll(ctx, schedule) })
		}
		rolling.Wait()
		return nil
	})
}

// roll alternates the two steps until ctx ends. Stored keys may be between the two, and then it starts with the second.
func (r *keyRoller) roll(ctx context.Context, s keySchedule) {
	for {
		keys := s.secrets.Keys()
		activating := !keys.Next.IsZero()
		next := keys.Roll()
		wait := s.interval
		if activating {
			next = keys.Activate()
			wait = s.expiry + s.expiry/2
		}
		if err := r.clock.sleep(ctx, wait); err != nil {
			return
		}
		if s.save != nil {
			if err := s.save(next); err != nil {
				r.log.Warn("a key stays in use, because its successor cannot be stored", "reason", err)
				continue
			}
		}
		s.secrets.Set(next)
		if activating && s.activated != nil {
			s.activated(ctx)
		}
	}
}
