package rm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"heddle/internal/rm/core"
	"heddle/internal/rm/hadoopstore"
	"heddle/internal/rm/store"
	"heddle/internal/yarn"
)

// listedNames is how many applications or settings a message names.
const listedNames = 3

// GiveUpFlag lets the ResourceManager start without the live applications in Hadoop's store.
const GiveUpFlag = "--give-up-hadoop-applications"

const (
	guardTimeout = 2 * time.Minute // for reading all of Hadoop's store
	stampTimeout = 3 * time.Second // for the one record that a later start reads, which a takeover waits for
)

// GuardHadoopState makes the ResourceManager refuse a start that would lose applications in Hadoop's store, unless they are
// given up. It is not for a private cluster, whose files may be those of a site that it does not replace.
func (r *ResourceManager) GuardHadoopState(giveUp bool) {
	r.guard = &hadoopGuard{settings: r.settings, giveUp: giveUp, log: r.log}
}

// A hadoopGuard keeps a start from losing applications that Hadoop's ResourceManager has left running. Their containers
// would be killed as soon as their nodes registered.
//
// Hadoop's store never changes under Heddle, so it shows the imported applications as live for ever. The state therefore
// keeps a store.HadoopMark, and only the applications that Hadoop has accepted, ended or retried since then count. A state
// without a mark is from a start that found no store of Hadoop's, or from a release that did not look, and is not guarded.
type hadoopGuard struct {
	settings Settings
	giveUp   bool
	log      *slog.Logger
}

func (g *hadoopGuard) bind(ctx context.Context) store.Guard {
	if g == nil {
		return nil
	}
	return func(first bool, mark *store.HadoopMark, own []core.StoredApp) (*store.HadoopMark, error) {
		return g.check(ctx, first, mark, own)
	}
}

func (g *hadoopGuard) check(ctx context.Context, first bool, mark *store.HadoopMark, own []core.StoredApp) (*store.HadoopMark, error) {
	if !first && mark == nil {
		return nil, nil
	}
	from := g.settings.hadoopStore()
	if from == nil || !first && !g.hadoopHasRunSince(ctx, from, mark) {
		return mark, nil
	}
	reading, cancel := context.WithTimeout(ctx, guardTimeout)
	defer cancel()
	state, err := from.Read(reading, g.settings.importRules(), g.log)
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, hadoopstore.ErrAbsent):
		return mark, nil
	case err != nil && (!first || g.giveUp):
		g.log.Warn("starting without knowing whether Hadoop's store holds live applications", "cause", err)
		return mark, nil
	case err != nil:
		return nil, fmt.Errorf("%w\nIt may hold live applications, which this first start would kill. "+
			"Mend that and run `%s`, or start once with %s", err, g.settings.importCommand(), GiveUpFlag)
	}
	var known yarn.AppID
	if mark != nil {
		known = mark.Newest
	}
	live := mayBeLive(state, known)
	outdated := outdatedBy(state, own)
	switch {
	case len(live) > 0 && !g.giveUp:
		return nil, g.refusal(from, first, live)
	case len(outdated) > 0 && !g.giveUp:
		return nil, fmt.Errorf("the state is older than Hadoop's, in %v, where these have since ended or started another attempt: %s.\n"+
			"To go on from Hadoop's, %s, and run as this user: %s\nTo have them run again, start once with %s",
			from, yarn.SomeOf(outdated, listedNames), g.settings.howToRemoveState(), g.settings.importCommand(), GiveUpFlag)
	case len(live) > 0:
		g.log.Warn("giving up Hadoop's live applications, whose containers will be killed",
			"count", len(live), "ids", yarn.SomeOf(live, listedNames))
	case first:
		g.log.Info("Hadoop's store holds no live application, and nothing is taken from it", "store", from.String())
	}
	return &store.HadoopMark{Stamp: state.Stamp, Newest: slices.MaxFunc([]yarn.AppID{known, state.Newest}, yarn.AppID.Compare)}, nil
}

// hadoopHasRunSince is false if that cannot be told: a cluster that has switched must not depend on Hadoop's store.
func (g *hadoopGuard) hadoopHasRunSince(ctx context.Context, from *hadoopstore.Store, mark *store.HadoopMark) bool {
	ctx, cancel := context.WithTimeout(ctx, stampTimeout)
	defer cancel()
	stamp, err := from.Stamp(ctx, g.log)
	if err != nil && !errors.Is(err, hadoopstore.ErrAbsent) {
		g.log.Warn("cannot tell whether Hadoop's ResourceManager has run since the switch", "cause", err)
	}
	return len(stamp) > 0 && !bytes.Equal(stamp, mark.Stamp)
}

// mayBeLive lists the applications above an id that are live, or whose records cannot be read. An unreadable part of a
// store that belongs to no one application counts too, under its own name.
func mayBeLive(state *hadoopstore.State, above yarn.AppID) (names []string) {
	for i := range state.Live {
		if id := state.Live[i].ID; id.Compare(above) > 0 {
			names = append(names, id.String())
		}
	}
	for _, fault := range state.Faults {
		switch {
		case fault.App.Compare(above) > 0:
			names = append(names, fault.App.String()+" (unreadable)")
		case fault.MayHideApps && above == yarn.AppID{}:
			names = append(names, "any in "+fault.Record+" (unreadable)")
		}
	}
	return names
}

// outdatedBy lists those of Heddle's live applications that Hadoop has ended, or given an AM that Heddle does not know.
// A start would run each of them again.
func outdatedBy(state *hadoopstore.State, own []core.StoredApp) (names []string) {
	ended := map[yarn.AppID]bool{}
	for _, app := range state.Ended {
		ended[app.Report.ID] = true
	}
	lastAttempts := map[yarn.AppID]core.AttemptRecord{}
	for i := range state.Live {
		if attempts := state.Live[i].Attempts; len(attempts) > 0 {
			lastAttempts[state.Live[i].ID] = attempts[len(attempts)-1]
		}
	}
	for i := range own {
		app := &own[i]
		if last, started := lastAttempts[app.ID]; ended[app.ID] || started && !knowsAttempt(app, last) {
			names = append(names, app.ID.String())
		}
	}
	return names
}

// knowsAttempt is true too for an attempt that is older than those that the application keeps.
func knowsAttempt(app *core.StoredApp, t core.AttemptRecord) bool {
	at := slices.IndexFunc(app.Attempts, func(own core.AttemptRecord) bool { return own.Number >= t.Number })
	return at >= 0 && (app.Attempts[at].Number > t.Number || app.Attempts[at].AM.ID == t.AM.ID)
}

func (g *hadoopGuard) refusal(from *hadoopstore.Store, first bool, live []string) error {
	if first {
		return fmt.Errorf("there are live applications in Hadoop's state, in %v, and Heddle has no state of its own yet: %s.\n"+
			"To keep them running, stop Hadoop's ResourceManager and run, as this user: %s\n"+
			"To have them killed, or if Heddle has run them before and they have ended, start once with %s",
			from, yarn.SomeOf(live, listedNames), g.settings.importCommand(), GiveUpFlag)
	}
	return fmt.Errorf("there are live applications in Hadoop's state, in %v, that Hadoop has accepted since Heddle's state was made: %s.\n"+
		"To keep them running in place of Heddle's own, %s, and run as this user: %s\n"+
		"To have them killed, start once with %s",
		from, yarn.SomeOf(live, listedNames), g.settings.howToRemoveState(), g.settings.importCommand(), GiveUpFlag)
}

// importCommand names the directory, since a daemon under systemd has another default than its user's shell.
func (s Settings) importCommand() string {
	if s.failover != nil {
		return "heddle state import"
	}
	return "heddle state import -D heddle.resourcemanager.state-dir=" + s.store.Dir
}

func (s Settings) howToRemoveState() string {
	if s.failover != nil {
		return "stop Heddle's ResourceManagers, run `deleteall " + s.failover.zookeeper.Root() + "` in zkCli.sh"
	}
	return "move " + s.store.Path() + " away"
}
