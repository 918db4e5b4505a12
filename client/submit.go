package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"heddle/internal/dfs"
	"heddle/internal/yarn"
	"heddle/internal/yarnclient"
)

// An Application is what [Client.Submit] submits. Only Command is required.
type Application struct {
	// Name and Type are shown in listings. They default to the command's first word, and to "YARN".
	Name, Type string
	// Queue defaults to "default", which the cluster's rules may map to another.
	Queue string

	// Command is the AM's program and its arguments. No shell reads them. The process starts in a directory that
	// holds Files, and its output goes through pipes to the container's logs "stdout" and "stderr".
	Command []string
	// Env is added to the AM's environment. The values are text: nothing in them is expanded.
	Env map[string]string
	// Files are fetched by the AM's node. The AM can pass them on to its containers by name.
	Files []File
	// FileSystems are URLs, such as "hdfs://other:8020", that the application will use. Under Kerberos it gets delegation
	// tokens for them. It always gets those of fs.defaultFS, of Files, and of the staging and log directories.
	FileSystems []string
	// Image is a container image for the AM to run in, or empty for the host. It is a name in a registry, such as
	// "registry.example.com/etl:2", or the path or URL of a file that `docker save` has written, or of an OCI archive.
	Image string
	// Images are those that the AM will start containers in, given as Image is. Submit ships each file, and resolves each
	// tag to a digest, so that all containers get the same image. If it cannot reach a registry, each node resolves the tag.
	Images []string
	// Resources is the size of the AM's container.
	Resources Resources

	// Needs are sizes that the AM will ask for. Submit checks them, so that one above the cluster's maximum
	// fails there and not in the AM.
	Needs []Resources
	// MaxAttempts bounds how often an AM that fails is started. Zero leaves that to the cluster.
	MaxAttempts int

	// Priority orders the applications of a queue: higher goes first. Zero leaves it to the queue.
	Priority int
	// Label is the node label of all its containers. The default is the queue's.
	Label string
	// Tags are shown in listings, and can select it there.
	Tags []string

	// Gang makes its first so many containers after the AM one gang, which is granted in one step or not at all. Set it
	// also if the AM calls [heddle/client/am.Master.AcquireGang], so that the AM is not started where it would block an earlier gang.
	Gang int
	// GangRack says whether the members of each of its gangs should share a rack.
	GangRack RackRule
	// Lifetime has the cluster kill the application that long after its submission. Zero leaves that to the queue.
	Lifetime time.Duration
	// TimeLimit has the cluster kill each container but the AM's that long after its grant. With it or a Lifetime, containers
	// can be backfilled into resources that are being saved up. Hadoop ignores TimeLimit, Gang and GangRack.
	TimeLimit time.Duration
}

// A RackRule says whether the members of a gang should share a rack. With the zero RackRule, they go anywhere.
type RackRule string

// The rules for racks.
const (
	RackPreferred RackRule = "preferred" // one rack if there is room in one, and else several
	RackRequired  RackRule = "required"  // the gang waits until one rack has room
)

// Resources is the size of a container or of a node. The cluster may round a container's size up.
type Resources struct {
	// MemoryMB and VCores default to 1024 and 1.
	MemoryMB, VCores int
	// Custom has amounts of the types that yarn.resource-types lists, such as "yarn.io/gpu".
	Custom map[string]int
}

// A File is shipped to containers, where it is read-only and executable.
type File struct {
	// Path is a file on this machine, or a URL such as hdfs:// or s3a://. Name is what a container calls it: by default, the last
	// element of Path.
	Path, Name string
	// Archive has the node unpack a .zip, .jar, .tar, .tgz or .tar.gz, into a directory of that Name.
	Archive bool
}

// Submit returns the application's id once its queue has accepted it. If it fails, it leaves nothing running, unless
// its error says so.
//
// Local files are copied to a staging directory in /tmp on fs.defaultFS, unless that is file://, or in the
// directory that the setting heddle.client.staging-dir names. With neither, nodes must see each at the same path. The
// copies are removed when an AM of package am finishes, or when this client sees the application end.
func (c *Client) Submit(ctx context.Context, app Application) (string, error) {
	submission, sizes, err := c.newSubmission(app)
	if err != nil {
		return "", err
	}
	files := make([]yarnclient.File, len(app.Files))
	for i, f := range app.Files {
		files[i] = yarnclient.File(f)
	}
	amConfig := yarnclient.NewAMConfig(c.site)
	var imageFiles []yarnclient.File
	amConfig.Images, imageFiles, err = c.site.ResolveImages(ctx, append([]string{app.Image}, app.Images...), app.Env)
	if err != nil {
		return "", err
	}
	amConfig.Files, err = c.site.ResolveFiles(ctx, append(files, imageFiles...))
	if err != nil {
		return "", err
	}
	staging, err := c.stage(ctx, amConfig.Files)
	if staging.FS != nil {
		defer staging.Close()
		amConfig.Staging = staging.URL
	}
	if err == nil {
		own := amConfig.Resources()
		for _, f := range imageFiles {
			delete(own, f.Name)
		}
		submission.AM, err = amConfig.Launch(app.Image, false, app.Command, app.Env, own)
	}
	var id yarn.AppID
	if err == nil {
		maps.Copy(submission.AM.Env, amConfig.Env())
		err = c.addTokens(ctx, &submission, app.FileSystems, amConfig.Files)
	}
	if err == nil {
		id, err = c.submit(ctx, submission, sizes)
	}
	if err != nil {
		yarnclient.RemoveStaging(ctx, c.site, amConfig.Staging)
		return "", yarnclient.Classify(err)
	}
	if staging.FS != nil {
		yarnclient.RecordStagingApp(staging, id.String())
		c.staged.Store(id, staging.URL)
	}
	return id.String(), nil
}

// newSubmission returns the submission without its launch context, and the sizes to check.
func (c *Client) newSubmission(app Application) (s yarn.Submission, sizes []yarn.Resource, err error) {
	if _, err := yarnclient.Launch(app.Command, app.Env, nil); err != nil {
		return s, nil, err
	}
	for _, r := range append([]Resources{app.Resources}, app.Needs...) {
		size, err := c.site.Size(yarnclient.Resources(r))
		if err != nil {
			return s, nil, err
		}
		sizes = append(sizes, size)
	}
	tags, err := app.allTags()
	if err != nil {
		return s, nil, err
	}
	if app.Priority < 0 || app.Priority > math.MaxInt32 {
		return s, nil, yarnclient.Invalidf("the priority %d is not from 0 to %d", app.Priority, math.MaxInt32)
	}
	if app.Lifetime < 0 {
		return s, nil, yarnclient.Invalidf("the lifetime %v is negative", app.Lifetime)
	}
	return yarn.Submission{
		Tags: tags, Label: app.Label, Priority: int32(app.Priority), HasPriority: app.Priority != 0,
		Lifetime: (min(app.Lifetime, math.MaxInt64-time.Second) + time.Second - 1).Truncate(time.Second),
		Name:     strings.ToValidUTF8(cmp.Or(app.Name, app.Command[0]), "?"), Type: cmp.Or(app.Type, "YARN"),
		Queue: cmp.Or(app.Queue, yarn.DefaultQueue), MaxAttempts: int32(min(max(app.MaxAttempts, 0), math.MaxInt32)),
		AMAsks: []yarn.ResourceRequest{{ResourceName: yarn.Anywhere, Size: sizes[0], Count: 1}},
	}, sizes, nil
}

// allTags adds to the application's own tags those that declare its gang and its time limit.
func (app Application) allTags() ([]string, error) {
	if app.Gang < 0 || app.Gang > yarn.MaxGang {
		return nil, yarnclient.Invalidf("a gang has from 1 to %d containers, not %d", yarn.MaxGang, app.Gang)
	}
	if app.TimeLimit < 0 {
		return nil, yarnclient.Invalidf("the time limit %v is negative", app.TimeLimit)
	}
	declared := yarn.SchedulingTags{Gang: int32(app.Gang), Rack: yarn.RackRule(app.GangRack), TimeLimit: app.TimeLimit}
	tags := slices.Concat(app.Tags, declared.Tags())
	if _, err := yarn.ParseTags(tags); err != nil {
		return nil, yarnclient.Invalidf("%v", err)
	}
	return tags, nil
}

func (c *Client) addTokens(ctx context.Context, s *yarn.Submission, fileSystems []string, files []yarnclient.ShippedFile) error {
	var urls []yarn.URL
	for _, text := range fileSystems {
		u, err := c.site.Files.Locate(text)
		if err != nil || !strings.Contains(text, "://") {
			return yarnclient.Invalidf("one of the FileSystems is not a URL such as hdfs://host:8020")
		}
		urls = append(urls, u)
	}
	for _, f := range files {
		urls = append(urls, f.Resource.URL)
	}
	return c.cluster.AddTokens(ctx, c.site, s, urls)
}

// stage copies the files that need it. It returns the zero Dir if it has made none.
func (c *Client) stage(ctx context.Context, files []yarnclient.ShippedFile) (dfs.Dir, error) {
	if !slices.ContainsFunc(files, c.site.MustStage) {
		return dfs.Dir{}, nil
	}
	dir, err := c.cluster.NewStaging(ctx, c.site)
	if err != nil {
		return dfs.Dir{}, err
	}
	for i := 0; i < len(files) && err == nil; i++ {
		if c.site.MustStage(files[i]) {
			err = yarnclient.Stage(dir, &files[i].Resource)
		}
	}
	return dir, err
}

func (c *Client) submit(ctx context.Context, s yarn.Submission, sizes []yarn.Resource) (yarn.AppID, error) {
	id, err := c.cluster.Submit(ctx, s, sizes...)
	if err == nil {
		err = c.awaitQueue(ctx, id)
	}
	if err == nil || ctx.Err() == nil || id == (yarn.AppID{}) {
		return id, err
	}
	const killTimeout = 10 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), killTimeout)
	defer cancel()
	if failure := c.cluster.Kill(ctx, id, "its submission was interrupted"); !errors.Is(failure, yarn.ErrAppNotFound) {
		err = errors.Join(err, failure)
	}
	return id, err
}

// awaitQueue waits until the queue has accepted or rejected the application. YARN acknowledges a submission that a queue
// rejects, and then fails the application.
func (c *Client) awaitQueue(ctx context.Context, id yarn.AppID) error {
	for report, err := range c.cluster.Watch(ctx, id) {
		switch {
		case err != nil:
			return fmt.Errorf("%v is submitted, and may run: %w", id, err)
		case report.State == yarn.AppFailed && report.Attempt.Number == 0:
			return yarn.ErrRefused.Errorf("%s", strings.TrimSpace(report.Diagnostics))
		case report.State >= yarn.AppAccepted:
			return nil
		}
	}
	return nil
}
