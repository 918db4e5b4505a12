// Package am is for writing an ApplicationMaster (AM): the process that a YARN application starts with, and that asks the
// cluster for the containers in which its work runs. The cluster may run Heddle's daemons or Hadoop's. The package does the
// work of Hadoop's AMRMClientImpl and NMClientImpl.
//
// An AM calls [Register], and at the end [Master.Finish]. In between, each piece of work is straight-line code,
// usually in a goroutine of its own: [Master.Acquire] a container, [Container.Start] a process in it, and
// [Container.Wait] for its end.
//
// The package does the rest in the background: allocate heartbeats and their responseIds, the table of ResourceRequests
// for each host and rack, matching grants to requests, releasing the surplus, the AMRM token and NM tokens, and
// registering again after the ResourceManager has restarted or failed over.
//
// Errors match those of package [heddle/client]. Later releases add to this package, and take nothing from it.
package am

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"heddle/internal/auth"
	"heddle/internal/protocol"
	"heddle/internal/yarn"
	"heddle/internal/yarnclient"
)

// ErrStopped is matched by the error of a call that needs the ResourceManager, once the AM has finished, was
// closed, or was dropped by the cluster. The error gives the cause. All that is left to do is to exit.
var ErrStopped = errors.New("the ApplicationMaster has stopped")

// Options are what an AM tells the ResourceManager about itself when it registers.
type Options struct {
	// TrackingURL is a page about the application, to which the ResourceManager's pages link. It may be empty.
	TrackingURL string
}

// A Master is a registered ApplicationMaster. It and its containers are safe for concurrent use.
type Master struct {
	site            yarnclient.Site
	config          yarnclient.AMConfig
	credentials     []byte // the token file of its containers; nil if it would be empty
	attempt         int
	registerRequest yarn.RegisterAMRequest
	rm              *protocol.AMClient
	cluster         *yarnclient.Client
	token           atomic.Pointer[yarn.Token]

	lifetime   context.Context // its cause is what stopped the AM
	stop       context.CancelCauseFunc
	background sync.WaitGroup
	wake       chan struct{} // there is something to tell the ResourceManager
	topology   topology

	mu           sync.Mutex
	responseID   int32
	maxSize      yarn.Resource
	progress     float32
	lastActivity time.Time // heartbeats are more frequent just after it
	asks         askTable
	nodes        map[yarn.NodeID]*nmClient
	allocated    map[yarn.ContainerID]*Container // granted, and neither ended nor released
	releases     map[yarn.ContainerID]bool       // not yet reported as completed; true once sent in a heartbeat

	// From the response to the registration:
	ignoresVCores  bool
	schedulesGangs bool
}

// Register registers this process, which YARN must have started as an AM, and starts the heartbeats. ctx bounds only
// this call. The caller must call Finish or Close.
//
// The AM has the settings of the [heddle/client.Client] that submitted it, or else its node's.
func Register(ctx context.Context, options Options) (*Master, error) {
	token, credentials, err := readCredentials()
	if err != nil {
		return nil, err
	}
	own, err := yarn.ParseContainerID(os.Getenv("CONTAINER_ID"))
	if err != nil {
		return nil, fmt.Errorf("CONTAINER_ID: %w", err)
	}
	config, site, err := yarnclient.LoadAMConfig()
	if err != nil {
		return nil, err
	}
	m := newMaster(site, token)
	m.config = config
	if !credentials.IsEmpty() {
		m.credentials = credentials.Bytes()
	}
	m.attempt = int(own.Attempt.Number)
	m.registerRequest = yarn.RegisterAMRequest{Host: os.Getenv("NM_HOST"), RPCPort: -1, TrackingURL: options.TrackingURL}
	if err := m.register(ctx); err != nil {
		m.Close()
		return nil, yarnclient.Classify(err)
	}
	m.background.Go(m.heartbeatLoop)
	m.background.Go(m.probeLoop)
	return m, nil
}

// readCredentials returns the AMRM token, and the rest of the AM's credentials, which its containers get.
func readCredentials() (token yarn.Token, rest *auth.Credentials, err error) {
	path := os.Getenv(auth.TokenFileVariable)
	if path == "" {
		return token, nil, yarnclient.Invalidf("%s is not set; an ApplicationMaster must be started by YARN", auth.TokenFileVariable)
	}
	rest, err = auth.EnvironmentCredentials()
	if err != nil {
		return token, nil, err
	}
	token, found := rest.Token(auth.AMRMTokenKind)
	if !found {
		return token, nil, yarnclient.Invalidf("%s has no %s, so this container is not an ApplicationMaster's", path, auth.AMRMTokenKind)
	}
	rest.RemoveKind(auth.AMRMTokenKind)
	return token, rest, nil
}

func newMaster(site yarnclient.Site, token yarn.Token) *Master {
	m := &Master{
		site: site, cluster: yarnclient.New(site.Settings), wake: make(chan struct{}, 1), lastActivity: time.Now(),
		nodes: map[yarn.NodeID]*nmClient{}, allocated: map[yarn.ContainerID]*Container{}, releases: map[yarn.ContainerID]bool{},
	}
	m.lifetime, m.stop = context.WithCancelCause(context.Background())
	m.token.Store(&token)
	options := site.Options(site.Scheduler)
	options.RetryTimeout = site.RetryTimeout
	options.Token = func() yarn.Token { return *m.token.Load() }
	m.rm = protocol.NewAMClient(options)
	return m
}

// Attempt is 1 for an application's first AM, and one more for each that is started after it. A later AM has
// none of the earlier ones' containers.
func (m *Master) Attempt() int { return m.attempt }

// IgnoresVCores reports whether the scheduler has said that it places containers by their memory alone, as the Capacity
// Scheduler does with its default resource calculator.
func (m *Master) IgnoresVCores() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.ignoresVCores
}

// SetProgress sets the share of the work that is done, from 0 to 1.
func (m *Master) SetProgress(done float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if done >= 0 { // and so not NaN
		m.progress = float32(min(done, 1))
	}
}

// Finish ends the application: as succeeded if outcome is nil, and else as failed, with outcome's text as its
// diagnostics. Once the ResourceManager has recorded that, it removes the staged files and closes the AM. The
// cluster kills the containers that are left.
func (m *Master) Finish(ctx context.Context, outcome error) error {
	if m.lifetime.Err() != nil {
		m.Close()
		return context.Cause(m.lifetime)
	}
	m.stopBackground()
	defer m.Close()
	request := yarn.FinishAMRequest{Status: yarn.StatusSucceeded, TrackingURL: m.registerRequest.TrackingURL}
	if outcome != nil {
		request.Status = yarn.StatusFailed
		request.Diagnostics = yarnclient.ClipDiagnostics(outcome.Error())
	}
	for start := time.Now(); ; yarnclient.WaitToPoll(ctx, start) {
		done, err := m.rm.Finish(ctx, request)
		if errors.Is(err, yarn.ErrNotRegistered) {
			err = m.register(ctx)
		}
		if err != nil {
			return yarnclient.Classify(err)
		}
		if done {
			yarnclient.RemoveStaging(ctx, m.site, m.config.Staging)
			return nil
		}
	}
}

// Close stops the heartbeats and drops the connections. If the process then exits without having called Finish, the
// cluster counts a failed attempt, and may start another AM. Close may be called again, and after Finish.
func (m *Master) Close() {
	m.stopBackground()
	m.rm.Close()
	m.cluster.Close()
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, n := range m.nodes {
		n.Close()
	}
}

func (m *Master) stopBackground() {
	m.stop(ErrStopped)
	m.background.Wait()
}
