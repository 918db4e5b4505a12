package nm

import (
	"context"
	"fmt"

	"heddle/internal/auth"
	"heddle/internal/nm/launch"
	"heddle/internal/nm/localize"
	"heddle/internal/nm/oci"
	"heddle/internal/registry"
	"heddle/internal/yarn"
)

// dockerTokenKind is that of a token whose service is a registry, and whose password is an "auth" of Docker's config.json.
// Hadoop: DockerClientConfigHandler.
const dockerTokenKind = "DOCKER_CLIENT_CREDENTIAL_TOKEN"

// AllowAnyImage trusts every registry and allows every mount, unless container-executor.cfg has rules for them. It is for a
// cluster that runs as its only user.
func (s *Settings) AllowAnyImage() { s.images.AllowAny() }

// MountInImages has a container in an image see, read-only, the directories that dirs finds in its environment.
func (s *Settings) MountInImages(dirs func(env map[string]string) []string) {
	s.images.ImpliedMounts = dirs
}

// imageRequest returns what a launch context asks of an image, or nil if it runs on the host.
func (m *containerManager) imageRequest(launchContext yarn.ContainerLaunchContext) (*oci.Request, error) {
	return m.settings.images.Parse(launch.Environment(m.settings.launch, launchContext.Env))
}

// prepareImage adds a container's image to its lease. The digest of a tag is stored with the application before the container
// is launched, so that the tag keeps its meaning when the node restarts. It takes the lock.
func (c *container) prepareImage(
	ctx context.Context, lease *localize.Lease, request *oci.Request, owner localize.Owner, credentials []byte,
) (*oci.Container, error) {
	m := c.m
	m.mu.Lock()
	pinned := c.app.imageDigests[request.Image]
	m.mu.Unlock()
	logins := func(ctx context.Context) (registry.Logins, error) {
		return m.registryLogins(ctx, owner, request, credentials)
	}
	app := oci.Application{Owner: owner.Owner, User: owner.RunAs, Pinned: pinned, Logins: logins}
	prepared, err := m.images.Prepare(ctx, lease, request, app)
	if err != nil || pinned != "" || prepared.Digest() == "" {
		return prepared, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if c.app.imageDigests[request.Image] == "" {
		if err := c.app.pinImage(request.Image, prepared.Digest()); err != nil {
			return nil, err
		}
		m.store.saveApp(c.app)
		m.log.Info("image resolved", "application", c.app.App, "image", request.Image, "digest", prepared.Digest())
	}
	return prepared, nil
}

// maxPinnedImages bounds an application's record, which is written whole for each new name.
const maxPinnedImages = 1000

// pinImage fails at the limit, since a tag that was forgotten could change its meaning. It needs the lock.
func (app *application) pinImage(name, digest string) error {
	if len(app.imageDigests) >= maxPinnedImages {
		return fmt.Errorf("cannot use the image %.200s: the application has named %d images on this node, which is the limit; "+
			"use one of those, or another application", name, maxPinnedImages)
	}
	if app.imageDigests == nil {
		app.imageDigests = map[string]string{}
	}
	app.imageDigests[name] = digest
	return nil
}

// registryLogins are an application's own: those in the file that it names, and on top those among its tokens.
func (m *containerManager) registryLogins(
	ctx context.Context, owner localize.Owner, request *oci.Request, credentials []byte,
) (registry.Logins, error) {
	logins := registry.Logins{}
	if request.ClientConfig != "" {
		text, err := m.cache.ReadFile(ctx, owner, request.ClientConfig, registry.MaxConfigBytes)
		if err == nil {
			err = logins.AddDockerConfig(text)
		}
		if err != nil {
			return nil, fmt.Errorf("the Docker client's configuration %.200s: %w", request.ClientConfig, err)
		}
	}
	tokens, err := auth.ParseCredentials(credentials)
	if err != nil {
		return nil, err
	}
	for _, token := range tokens.Tokens() {
		if token.Kind != dockerTokenKind {
			continue
		}
		if err := logins.Add(token.Service, string(token.Password)); err != nil {
			return nil, fmt.Errorf("a %s: %w", dockerTokenKind, err)
		}
	}
	return logins, nil
}
