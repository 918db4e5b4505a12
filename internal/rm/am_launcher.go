package rm

import (
	"context"
	"errors"
	"maps"
	"strconv"
	"sync"
	"time"

	"heddle/internal/auth"
	"heddle/internal/protocol"
	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// amLauncher starts AMs on their nodes. Each launch has a goroutine of its own, so a node that hangs holds up nobody.
type amLauncher struct {
	*activeServices
	ctx      context.Context // ends when the daemon stops
	stop     context.CancelFunc
	running  sync.WaitGroup
	mu       sync.Mutex
	underWay map[yarn.AttemptID]context.CancelFunc
}

func newLauncher(d *activeServices) *amLauncher {
	l := &amLauncher{activeServices: d, underWay: map[yarn.AttemptID]context.CancelFunc{}}
	l.ctx, l.stop = context.WithCancel(context.Background())
	return l
}

func (l *amLauncher) run(ctx context.Context, ready func()) error {
	ready()
	<-ctx.Done()
	l.stop()
	l.running.Wait()
	return nil
}

func (l *amLauncher) start(launch core.Launch) {
	attempt := launch.Container.ID.Attempt
	ctx, cancel := context.WithCancel(l.ctx)
	l.mu.Lock()
	l.underWay[attempt] = cancel
	l.mu.Unlock()
	l.running.Go(func() {
		defer l.cancel(attempt)
		news := core.Launched{Attempt: attempt}
		if err := l.launch(ctx, launch); err != nil {
			news.Failure = err.Error()
		}
		if ctx.Err() == nil {
			_ = l.loop.notify(ctx, news) // else the attempt has ended, or the daemon is stopping
		}
	})
}

func (l *amLauncher) cancel(attempt yarn.AttemptID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if cancel := l.underWay[attempt]; cancel != nil {
		cancel()
		delete(l.underWay, attempt)
	}
}

func (l *amLauncher) launch(ctx context.Context, launch core.Launch) error {
	if !l.inOffice() { // a node that has yet to join the successor would obey
		return l.settings.errStandby()
	}
	container := launch.Container
	attempt := container.ID.Attempt
	request, err := l.amContext(launch)
	if err != nil {
		return err
	}
	terms := l.terms(launch.User, launch.Submission.LogAggregation, true)
	container.Token = l.keys.container.ContainerToken(terms.For(&container), l.settings.types())
	token := l.keys.node.NMToken(attempt, container.Node, launch.User)
	node := protocol.NewContainersClient(protocol.Options{
		Addresses: []string{container.Node.Address()}, User: attempt.String(), Token: func() yarn.Token { return token },
		Types: l.settings.types(), RetryTimeout: l.settings.launchTimeout,
	})
	defer node.Close()
	return l.startOn(ctx, node, container.ID, yarn.StartRequest{Launch: request, Token: container.Token})
}

// startOn asks a node whose answer was lost whether it has the container, and if not, tries again. Otherwise a node's
// restart would cost the application an attempt, and might leave this AM running beside the next.
func (l *amLauncher) startOn(ctx context.Context, node protocol.Containers, id yarn.ContainerID, request yarn.StartRequest) error {
	const mostTries = 5
	began := time.Now()
	for try := 1; ; try++ {
		result, err := node.Start(ctx, []yarn.StartRequest{request})
		if !errors.Is(err, protocol.ErrUnreachable) || try == mostTries || time.Since(began) >= l.settings.launchTimeout {
			for _, failed := range result.Failed {
				err = errors.Join(err, failed.Err)
			}
			return err
		}
		if known, err := node.Statuses(ctx, []yarn.ContainerID{id}); err != nil || len(known.Statuses) > 0 {
			return err
		}
	}
}

// amContext adds what an AM needs from the ResourceManager to what its client gave. Hadoop: AMLauncher.setupTokens.
func (l *amLauncher) amContext(launch core.Launch) (yarn.ContainerLaunchContext, error) {
	request, attempt := launch.Submission.AM, launch.Container.ID.Attempt
	credentials, err := auth.ParseCredentials(request.Credentials)
	if err != nil {
		return request, err
	}
	credentials.SetToken("", l.keys.am.AMRMToken(attempt))
	request.Credentials = credentials.Bytes()
	request.Env = make(map[string]string, len(request.Env)+2)
	maps.Copy(request.Env, launch.Submission.AM.Env)
	request.Env["APPLICATION_WEB_PROXY_BASE"] = "/proxy/" + attempt.App.String()
	request.Env["APP_SUBMIT_TIME_ENV"] = strconv.FormatInt(launch.Submitted.UnixMilli(), 10)
	return request, nil
}
