package rm

import (
	"context"
	"errors"
	"maps"
	"strconv"
	"sync"
	"time"

	"heddle/internal/auth"
	"heddle/internal/histogram"
	"heddle/internal/protocol"
	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// maxStartTries bounds the startContainers calls for one AM.
const maxStartTries = 5

// amLauncher starts AMs on their nodes. Each launch has a goroutine of its own, so a node that hangs holds up no other.
// It does not stop AMs: their containers are killed through the heartbeat response, like any other.
// Hadoop: ApplicationMasterLauncher, AMLauncher.
type amLauncher struct {
	loop        *eventLoop
	signer      *tokenSigner
	cluster     protocol.Settings
	timeout     time.Duration // for reaching a node
	checkLeader func() error
	awaitNode   func(context.Context, yarn.AppID, yarn.NodeID) // returns when the node is ready for the application

	ctx     context.Context // ends when the daemon stops
	stop    context.CancelFunc
	running sync.WaitGroup

	launches histogram.Operation

	mu       sync.Mutex
	underWay map[yarn.AttemptID]context.CancelFunc
}

func newAMLauncher(
	loop *eventLoop, signer *tokenSigner, cluster protocol.Settings, timeout time.Duration, checkLeader func() error,
) *amLauncher {
	l := &amLauncher{
		loop:        loop,
		signer:      signer,
		cluster:     cluster,
		timeout:     timeout,
		checkLeader: checkLeader,
		underWay:    map[yarn.AttemptID]context.CancelFunc{},
	}
	l.ctx, l.stop = context.WithCancel(context.Background())
	return l
}

// run waits for ctx to end, and then ends the launches that are under way.
func (l *amLauncher) run(ctx context.Context) error {
	<-ctx.Done()
	l.stop()
	l.running.Wait()
	return nil
}

// start begins a launch, whose outcome goes to the core as core.Launched. The event loop calls it, so it does not wait.
func (l *amLauncher) start(launch core.Launch) {
	attempt := launch.Container.ID.Attempt
	ctx, cancel := context.WithCancel(l.ctx)
	l.mu.Lock()
	l.underWay[attempt] = cancel
	l.mu.Unlock()
	l.running.Go(func() {
		defer l.cancel(attempt)
		outcome := core.Launched{Attempt: attempt}
		began := time.Now()
		err := l.launch(ctx, launch)
		if err != nil {
			outcome.Failure = err.Error()
		}
		if ctx.Err() == nil { // otherwise the attempt has ended, or the daemon is stopping
			l.launches.Observe(time.Since(began), err)
			_ = l.loop.notify(ctx, outcome)
		}
	})
}

// cancel ends an attempt's launch, if one is under way.
func (l *amLauncher) cancel(attempt yarn.AttemptID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if cancel := l.underWay[attempt]; cancel != nil {
		cancel()
		delete(l.underWay, attempt)
	}
}

func (l *amLauncher) launch(ctx context.Context, launch core.Launch) error {
	l.awaitNode(ctx, launch.Submission.ID, launch.Container.Node)
	// A node that has yet to register with the new leader would still accept this ResourceManager's tokens.
	if err := l.checkLeader(); err != nil {
		return err
	}
	tokens := l.signer.signLaunch(&launch)
	launchContext, err := amLaunchContext(launch, tokens.amrm)
	if err != nil {
		return err
	}
	container := launch.Container
	node := protocol.NewContainersClient(protocol.Options{
		Addresses:    []string{container.Node.Address()},
		User:         container.ID.Attempt.String(),
		Token:        func() yarn.Token { return tokens.nm },
		Security:     l.cluster.Security,
		Types:        l.cluster.Types,
		RetryTimeout: l.timeout,
	})
	defer node.Close()
	return l.startOn(ctx, node, container.ID, yarn.StartRequest{Launch: launchContext, Token: tokens.container})
}

// startOn starts the container. If the node's answer is lost, it asks whether the node has the container, and if not, tries
// again. Otherwise a node's restart would cost the application an attempt, and might leave this AM running beside the next.
func (l *amLauncher) startOn(ctx context.Context, node protocol.Containers, id yarn.ContainerID, request yarn.StartRequest) error {
	began := time.Now()
	for try := 1; ; try++ {
		result, err := node.Start(ctx, []yarn.StartRequest{request})
		if !errors.Is(err, protocol.ErrUnreachable) || try == maxStartTries || time.Since(began) >= l.timeout {
			for _, failed := range result.Failed {
				err = errors.Join(err, failed.Err)
			}
			return err
		}
		known, err := node.Statuses(ctx, []yarn.ContainerID{id})
		if err != nil || len(known.Statuses) > 0 {
			return err
		}
	}
}

// amLaunchContext adds the AMRM token and two variables to the client's ContainerLaunchContext. Hadoop: AMLauncher.setupTokens.
func amLaunchContext(launch core.Launch, amrmToken yarn.Token) (yarn.ContainerLaunchContext, error) {
	launchContext := launch.Submission.AM
	credentials, err := auth.ParseCredentials(launchContext.Credentials)
	if err != nil {
		return launchContext, err
	}
	credentials.SetToken("", amrmToken)
	launchContext.Credentials = credentials.Bytes()

	launchContext.TokensConf = nil // it is for the ResourceManager

	env := make(map[string]string, len(launchContext.Env)+2) // a copy, since the core keeps the submission
	maps.Copy(env, launchContext.Env)
	env["APPLICATION_WEB_PROXY_BASE"] = "/proxy/" + launch.Container.ID.Attempt.App.String()
	env["APP_SUBMIT_TIME_ENV"] = strconv.FormatInt(launch.Submitted.UnixMilli(), 10)
	launchContext.Env = env
	return launchContext, nil
}
