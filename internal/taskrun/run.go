package taskrun

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"syscall"
	"time"

	"heddle/client"
	"heddle/internal/conf"
	"heddle/internal/dfs"
	"heddle/internal/yarn"
	"heddle/internal/yarnclient"
)

const (
	amMemoryMB      = 128
	amVirtualMB     = 1600 // Go's runtime reserves about 1,250
	jvmMemoryMB     = 512  // for Hadoop's client, in a container that needs it
	jvmVirtualMB    = 4000
	virtualCheckKey = "yarn.nodemanager.vmem-check-enabled"
	killTimeout     = 10 * time.Second
)

// Output says where a job's output goes, and which functions are told of its progress.
type Output struct {
	Stdout, Stderr io.Writer
	Progress       func(Progress) // called often
	Summary        func(Summary)  // called once the application has ended
	Warn           func(string)
	Note           func(string)
	HungUp         func() bool // reports whether the context has ended because the terminal has gone
}

// A run is the client's half of a job.
type run struct {
	job     Job
	out     Output
	spec    jobSpec
	site    yarnclient.Site
	client  *client.Client
	cluster *yarnclient.Client // for what the public client does not offer: staging, the nodes, and one log by its URL

	staging dfs.Dir
	output  *dfs.Dir // nil without --output
	record  runRecord
	goesOn  bool // the application may outlive this client, and needs its staging directory
}

// Run runs a job and copies each task's output, whole, as the task ends. It fails if any task does. If it returns
// before the application has ended, as when ctx ends, it kills the application, unless that has live output and the
// terminal has gone. A detached job is only submitted, and its id printed.
func Run(ctx context.Context, config client.Config, job Job, out Output) (err error) {
	if err := job.checkCommand(); err != nil {
		return err
	}
	r := &run{job: job, out: out}
	r.site, err = yarnclient.LoadSite(conf.Dir(config.Dir), config.Settings)
	if err != nil {
		return err
	}
	r.cluster = yarnclient.New(r.site.Settings)
	defer r.cluster.Close()
	if err := r.openStaging(ctx, &config); err != nil {
		return err
	}
	defer r.staging.Close()
	r.client, err = client.New(config)
	if err != nil {
		return err
	}
	defer r.client.Close()

	id, err := r.submit(ctx)
	if err == nil && job.Detach {
		if _, err := fmt.Fprintln(out.Stdout, id); err != nil {
			return fmt.Errorf("%s is running, but its id cannot be printed: %w", id, err)
		}
		return nil
	}
	defer r.cleanUp(ctx)
	switch {
	case errors.Is(err, errNothingLeft):
		out.Note(err.Error())
		return nil
	case err != nil:
		return err
	case r.spec.Stream && !job.Local:
		out.Note(fmt.Sprintf("submitted %s", id))
	}
	f := newFollower(r)
	if err := f.follow(ctx, id); err != nil {
		r.goesOn = r.spec.Stream && !job.Local && (out.HungUp() || errors.Is(err, syscall.EIO))
		if r.goesOn {
			out.Note(fmt.Sprintf("%s goes on; `heddle attach %[1]s` follows it", id))
			return err
		}
		return r.killApplication(ctx, id, err)
	}
	if f.tally.Done+f.tally.Failed == 0 {
		r.forgetOutput()
	}
	return f.conclude(id)
}

// openStaging makes the staging directory. If that fails on fs.defaultFS, and the job has no files or inputs to ship, it warns and
// uses the local temporary directory.
func (r *run) openStaging(ctx context.Context, config *client.Config) (err error) {
	r.staging, err = r.cluster.NewStaging(ctx, r.site)
	_, chosen := r.site.Config.Lookup(yarnclient.StagingKey)
	if err == nil || ctx.Err() != nil || chosen || !r.site.SharesStaging() || r.job.hasInputs() || r.job.shipsFiles() {
		return err
	}
	r.out.Warn(fmt.Sprintf("%v. Going on without: the nodes must see heddle at the same path", err))
	r.site.Staging = yarn.URL{Scheme: "file", Port: -1, Path: r.site.TempDir}
	settings := map[string]string{yarnclient.StagingKey: "file://" + r.site.TempDir}
	maps.Copy(settings, config.Settings)
	config.Settings = settings
	r.staging, err = r.cluster.NewStaging(ctx, r.site)
	return err
}

func (r *run) cleanUp(ctx context.Context) {
	if r.output != nil {
		defer r.output.Close()
	}
	if r.goesOn {
		return
	}
	yarnclient.RemoveStaging(ctx, r.site, r.staging.URL)
	if r.output != nil {
		marker := r.output.URL
		marker.Path = r.output.Path(r.spec.marker())
		yarnclient.RemoveStaging(ctx, r.site, marker)
	}
}

func (r *run) submit(ctx context.Context) (id string, err error) {
	app, err := r.prepare(ctx)
	if err != nil {
		return "", err
	}
	err = r.recordOutput()
	if err == nil {
		id, err = r.client.Submit(ctx, app)
	}
	if err != nil {
		r.forgetOutput()
		return "", err
	}
	yarnclient.RecordStagingApp(r.staging, id)
	r.record.Application = id
	if err := r.putRecord(); err != nil {
		return "", r.killApplication(ctx, id, err)
	}
	return id, nil
}

// prepare checks all that the job names, and describes its application.
func (r *run) prepare(ctx context.Context) (app client.Application, err error) {
	job := r.job
	if _, err := yarnclient.Launch(job.Command, job.Env, nil); err != nil {
		return app, err
	}
	binary := job.AMBinary
	if binary == "" {
		binary, err = os.Executable()
		if err != nil {
			return app, err
		}
	}
	app = client.Application{
		Name: cmp.Or(job.Name, fmt.Sprintf("%.100s", path.Base(job.Command[0]))), Type: applicationType, Queue: job.Queue,
		Command: slices.Concat([]string{"./" + binaryName, AMCommand, "--"}, job.Command),
		Files:   append([]client.File{{Path: binary, Name: binaryName}}, job.Files...),
		Label:   job.Label, Priority: job.Priority, GangRack: job.GangRack,
	}
	if job.Timeout > 0 {
		app.TimeLimit = min(job.Timeout, yarn.MaxTimeLimit-yarn.TimeLimitSlack) + yarn.TimeLimitSlack
	}
	if job.Gang && job.Then == "" { // the tag would make a gang of --then, if that is all that a later AM has to run
		app.Gang = job.Copies
	}
	r.spec = newJobSpec(job, r.site, r.staging.URL)
	if err := r.prepareImage(ctx, &app); err != nil {
		return app, err
	}
	if err := r.staging.MkdirAll(r.staging.Path(resultsDir), 0o700); err != nil {
		return app, err
	}
	if job.hasInputs() {
		inputs := r.staging.URL
		inputs.Path = r.staging.Path(inputsFile)
		app.Files = append(app.Files, client.File{Path: dfs.Describe(inputs)})
		if err := r.staging.Put(inputsFile, 0o644, func(w io.Writer) (err error) {
			r.spec.Tasks, app.FileSystems, err = writeInputs(ctx, r.site, job, r.spec.encrypt(w))
			return err
		}); err != nil {
			return app, err
		}
	}
	if err := errors.Join(r.checkLocations(ctx), job.checkGangVariables()); err != nil {
		return app, err
	}
	if err := r.openOutput(ctx); err != nil {
		return app, fmt.Errorf("--output %q: %w", job.Output, err)
	}
	if err := r.shipKept(&app); err != nil {
		return app, err
	}
	if r.output != nil {
		app.FileSystems = append(app.FileSystems, dfs.Describe(r.spec.Output))
	}
	if err := r.sizeContainers(&app); err != nil {
		return app, err
	}
	sent := r.spec
	if sent.KeptInFile {
		sent.Kept = nil
	}
	text, err := json.Marshal(sent)
	// Go starts a thread for each processor, and a node that reaches its process limit kills the container with the most threads.
	app.Env = map[string]string{specVariable: string(text), "GOMAXPROCS": "2"}
	return app, err
}

// prepareImage has a file shipped. It resolves a tag itself, so that it can warn if that fails.
func (r *run) prepareImage(ctx context.Context, app *client.Application) (err error) {
	r.spec.Image = r.job.Image
	if r.job.Image == "" || yarnclient.IsImageFile(r.job.Image) {
		app.Images = []string{r.job.Image}
		return nil
	}
	if err := yarnclient.CheckImage(r.job.Image); err != nil {
		return fmt.Errorf("--image: %w", err)
	}
	r.spec.Image, err = r.site.PinImage(ctx, r.job.Image, r.job.Env)
	if err != nil && ctx.Err() == nil {
		r.out.Warn(fmt.Sprintf("the tag of %s cannot be resolved here, so each node will try by itself: %v", r.job.Image, err))
	}
	return nil
}

// sizeContainers sets the sizes of the AM and of --then. Both use the staging and output directories, so they get room for a
// JVM if this client has needed Hadoop's client.
func (r *run) sizeContainers(app *client.Application) error {
	if r.staging.URL.Scheme != "file" {
		// Only a write shows whether the directory needs Hadoop's client, as one in an encryption zone does.
		if err := r.staging.Put(r.spec.marker(), 0o600, func(io.Writer) error { return nil }); err != nil {
			return fmt.Errorf("cannot write in %s: %w; %s can name another directory", nameOf(r.staging.URL), err, yarnclient.StagingKey)
		}
	}
	app.Resources.MemoryMB = containerMemory(r.site.Config, amMemoryMB, amVirtualMB)
	app.Needs = []client.Resources{r.job.Size}
	if !r.site.Pool.UsedHadoopClient() {
		return nil
	}
	jvmMB := containerMemory(r.site.Config, jvmMemoryMB, jvmVirtualMB)
	app.Resources.MemoryMB += jvmMB
	if r.job.Then != "" {
		r.spec.ThenExtraMB = jvmMB
		app.Needs = append(app.Needs, r.spec.thenSize())
	}
	return nil
}

// containerMemory returns the MB to ask for. If nodes limit a container's virtual memory to a multiple of its size, that must be
// far more than is really used.
func containerMemory(c *conf.Config, physicalMB, virtualMB int) int {
	r := c.Reader() // a bad value is for the nodes to refuse
	if !r.Bool(virtualCheckKey, false) {
		return physicalMB
	}
	return max(physicalMB, int(float64(virtualMB)/max(1, r.Float("yarn.nodemanager.vmem-pmem-ratio", 2.1, 1, 1<<16))))
}

// checkLocations refuses a host or rack that the cluster does not have. Locality is only a preference, so the scheduler
// would ignore a misspelt name without a word.
func (r *run) checkLocations(ctx context.Context) error {
	if len(r.job.Hosts)+len(r.job.Racks) == 0 {
		return nil
	}
	nodes, err := r.cluster.RM.Nodes(ctx, []yarn.NodeState{yarn.NodeRunning})
	if err != nil {
		return err
	}
	for _, host := range r.job.Hosts {
		if !slices.ContainsFunc(nodes, func(n yarn.NodeReport) bool { return n.ID.Host == host }) {
			return fmt.Errorf("--host %q: no running node has that name; `heddle node -list` shows them", host)
		}
	}
	for _, rack := range r.job.Racks {
		if !slices.ContainsFunc(nodes, func(n yarn.NodeReport) bool { return n.Rack == rack }) {
			return fmt.Errorf("--rack %q: no running node is in it; `heddle node -status NODE` shows a node's rack, such as /default-rack", rack)
		}
	}
	return nil
}

// killApplication kills the application because the client stops watching it, and returns cause. If the kill fails, it
// returns that error with the reason for the kill, since the user must know that the application still runs.
func (r *run) killApplication(ctx context.Context, id string, cause error) error {
	why := "heddle run was interrupted"
	if ctx.Err() == nil {
		why = "heddle run gave up: " + cause.Error()
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), killTimeout)
	defer cancel()
	if err := r.client.Kill(ctx, id, why); err != nil && !errors.Is(err, client.ErrNotFound) {
		r.goesOn = !r.job.Local
		return fmt.Errorf("%s, and %w", why, err)
	}
	return cause
}
