package am

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"heddle/client"
	"heddle/internal/auth"
	"heddle/internal/protocol"
	"heddle/internal/yarn"
	"heddle/internal/yarnclient"
)

const (
	nmRetryTimeout = 5 * time.Second
	startTimeout   = 30 * time.Second
	exitReleased   = yarn.ExitKilledByAM
)

// ErrLost is matched by an [ExitError] if the cluster took the container away, through no fault of its process: it was
// preempted, or its node was lost, shut down or ran out of disks. The same work may well succeed in another.
var ErrLost = errors.New("the container was lost")

// An ExitError is the end of a container whose process did not exit with 0.
type ExitError struct {
	// Status is the process's own, with a signal n as 128+n. A negative one is YARN's own, such as -104 for too
	// much memory, or -105 for a container that the AM has released.
	Status int
	// Diagnostics are the cluster's explanation.
	Diagnostics string
	// Time is when the AM learned of it. Those of several containers are in the order in which the cluster reported them.
	Time time.Time
}

// Error gives the status and the diagnostics.
func (e *ExitError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("exit status %d: %s", e.Status, e.Diagnostics), ": ")
}

// Is lets [errors.Is] match [ErrLost].
func (e *ExitError) Is(target error) bool {
	switch int32(e.Status) {
	case yarn.ExitAborted, yarn.ExitDisksFailed, yarn.ExitPreempted, yarn.ExitKilledByRM, yarn.ExitAppFinished:
		return target == ErrLost
	}
	return false
}

// A Container is a share of one node's resources, in which one process can run.
type Container struct {
	// ID names it in the cluster's logs and pages.
	ID string
	// Host is its node's, and Node is that node's id: its host and port.
	Host, Node string
	// Resources is the size that was granted, which may be more than was asked for.
	Resources client.Resources
	// Locality is how well it meets its request.
	Locality Locality

	am    *Master
	grant yarn.Container
	node  *nmClient
	ended chan struct{}
	exit  error // set before ended is closed

	// Under the AM's lock:
	started      bool
	needsProbe   bool      // it was allocated before the ResourceManager restarted: see probe.go
	missingSince time.Time // the first of the probes that its node has not confirmed, or zero
}

// A Process is what runs in a container. Its output goes through pipes to the container's logs "stdout" and "stderr".
type Process struct {
	// Command is the program and its arguments. No shell reads them.
	Command []string
	// Env is added to its environment. The values are text: nothing in them is expanded.
	Env map[string]string
	// Files are names of the files that were submitted with the application. They appear in its directory.
	Files []string
	// Image is the container image to run in, or empty for the host. It is the application's Image, one of its Images, or any
	// other name in a registry, whose tag each node then resolves. The image's environment applies, and its ENTRYPOINT does not.
	Image string
	// WaitForOutput keeps the container until the process's children, too, have closed its stdout and stderr. Without
	// it, those that still hold either are killed five seconds after the process has exited.
	WaitForOutput bool
}

// An nmClient calls one NodeManager, with the latest NM token for it.
type nmClient struct {
	*protocol.ContainersClient
	token atomic.Pointer[yarn.Token]
}

// nmClientFor returns the client of a node, which it makes at the first call. The caller holds the AM's lock.
func (m *Master) nmClientFor(id yarn.NodeID) *nmClient {
	if m.nodes[id] == nil {
		n := &nmClient{}
		n.token.Store(&yarn.Token{})
		n.ContainersClient = protocol.NewContainersClient(protocol.Options{
			Addresses: []string{id.Address()}, User: m.site.User, Security: m.site.Security, Types: m.site.Types,
			RetryTimeout: nmRetryTimeout, Token: func() yarn.Token { return *n.token.Load() },
		})
		m.nodes[id] = n
	}
	return m.nodes[id]
}

func (m *Master) newContainer(grant yarn.Container, locality Locality) *Container {
	return &Container{
		ID: grant.ID.String(), Host: grant.Node.Host, Node: grant.Node.String(), Locality: locality,
		Resources: client.Resources(m.site.Resources(grant.Size)),
		am:        m, grant: grant, node: m.nmClientFor(grant.Node), ended: make(chan struct{}),
	}
}

// Start hands the process to the node, and may be called once. It does not wait for the files to be fetched, or for
// the process to begin: a failure there is the container's end. If Start fails, the container is released. If it has
// been lost or released before, the error holds that [*ExitError].
func (c *Container) Start(ctx context.Context, p Process) error {
	m := c.am
	err := c.exitSoFar() // a node would still honour the token, and run what the ResourceManager no longer counts
	if err == nil {
		err = c.start(ctx, p)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if err != nil {
		if errors.Is(c.exit, ErrLost) {
			err = c.exit
		}
		c.release(exitReleased, "The container could not be started.")
		return fmt.Errorf("cannot start %s on %s: %w", c.ID, c.Node, yarnclient.Classify(err))
	}
	c.started = true
	m.lastActivity = time.Now()
	return nil
}

func (c *Container) exitSoFar() error {
	c.am.mu.Lock()
	defer c.am.mu.Unlock()
	return c.exit
}

func (c *Container) start(ctx context.Context, p Process) error {
	shipped := c.am.config.Resources()
	files := map[string]yarn.LocalResource{}
	for _, name := range p.Files {
		file, found := shipped[name]
		if !found {
			return yarnclient.Invalidf("no file named %q was submitted with the application", name)
		}
		files[name] = file
	}
	launch, err := c.am.config.Launch(p.Image, p.WaitForOutput, p.Command, p.Env, files)
	if err != nil {
		return err
	}
	launch.Credentials, err = c.credentials()
	if err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	result, err := c.node.Start(limited, []yarn.StartRequest{{Launch: launch, Token: c.grant.Token}})
	switch {
	case err == nil && len(result.Failed) > 0:
		return result.Failed[0].Err
	case err != nil && ctx.Err() == nil && limited.Err() != nil:
		return fmt.Errorf("%w within %v", client.ErrUnreachable, startTimeout)
	}
	return err
}

// Wait waits for the container's end. It returns nil if its process exited with 0, and else an [*ExitError]. If ctx
// ends first, the process goes on.
func (c *Container) Wait(ctx context.Context) error {
	select {
	case <-c.ended:
	case <-ctx.Done():
	case <-c.am.lifetime.Done():
	}
	select {
	case <-c.ended:
		return c.exit
	default:
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return context.Cause(c.am.lifetime)
}

// Stop asks the node to kill the process of a container that has been started. Wait then returns only once the process
// has gone and its logs are complete, whereas after Release it returns at once.
func (c *Container) Stop(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	result, err := c.node.Stop(limited, []yarn.ContainerID{c.grant.ID})
	switch {
	case err == nil && len(result.Failed) > 0:
		err = result.Failed[0].Err
	case err != nil && ctx.Err() == nil && limited.Err() != nil:
		err = fmt.Errorf("%w within %v", client.ErrUnreachable, startTimeout)
	}
	if err != nil {
		return fmt.Errorf("cannot stop %s on %s: %w", c.ID, c.Node, yarnclient.Classify(err))
	}
	c.am.mu.Lock()
	defer c.am.mu.Unlock()
	c.am.heartbeatSoon()
	return nil
}

// Release gives the container back, and has its process killed if that runs. It does nothing after the container's end.
func (c *Container) Release() {
	c.am.mu.Lock()
	defer c.am.mu.Unlock()
	c.release(exitReleased, "The ApplicationMaster released the container.")
}

// release ends the container, and has the next heartbeat release it. The caller holds the AM's lock.
func (c *Container) release(status int32, diagnostics string) {
	if m := c.am; m.allocated[c.grant.ID] != nil {
		c.end(status, diagnostics)
		m.releases[c.grant.ID] = false
		m.heartbeatSoon()
	}
}

// end records the container's exit, and wakes Wait. The caller holds the AM's lock.
func (c *Container) end(status int32, diagnostics string) {
	if status != 0 {
		c.exit = &ExitError{Status: int(status), Diagnostics: strings.TrimSpace(diagnostics), Time: time.Now()}
	}
	delete(c.am.allocated, c.grant.ID)
	close(c.ended)
}

// CopyLog copies one of the container's logs, such as "stdout", from its node. The log of a container that never
// started is not found. After a failure, a part may have been written.
func (c *Container) CopyLog(ctx context.Context, to io.Writer, name string) error {
	log := c.am.cluster.LogURL(c.grant.NodeHTTP, c.ID, name)
	return yarnclient.Classify(c.am.cluster.CopyLog(log.WithToken(ctx, c.logToken()), to, log, 0))
}

// LogURL is where the container's node serves one of its logs.
func (c *Container) LogURL(name string) string {
	return string(c.am.cluster.LogURL(c.grant.NodeHTTP, c.ID, name))
}

// credentials are the container's token file. Where nodes authenticate, it lets the container read its application's logs.
func (c *Container) credentials() ([]byte, error) {
	if !c.am.site.Security.Kerberos && !c.am.site.HTTP.SPNEGO {
		return c.am.credentials, nil
	}
	credentials, err := auth.ParseCredentials(c.am.credentials)
	if err != nil {
		return nil, err
	}
	credentials.SetToken(auth.LogTokenKind, c.logToken())
	return credentials.Bytes(), nil
}

// logToken stands in for the Kerberos ticket that an AM lacks.
func (c *Container) logToken() yarn.Token { return auth.LogToken(*c.node.token.Load()) }
