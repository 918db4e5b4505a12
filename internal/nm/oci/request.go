package oci

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"heddle/internal/nm/executor"
	"heddle/internal/paths"
	"heddle/internal/registry"
)

const (
	variablePrefix = "YARN_CONTAINER_RUNTIME_"
	typeVariable   = variablePrefix + "TYPE"
	// sysfsVariable has the prefix, but Hadoop's default runtime reads it too, so it asks for no image.
	sysfsVariable = variablePrefix + "YARN_SYSFS_ENABLE"
	// entrypointVariable is Heddle's own. With "false", the image's ENTRYPOINT is not put before the command.
	entrypointVariable = "HEDDLE_IMAGE_ENTRYPOINT"
	// filePrefix marks an image that is one of the container's local resources.
	filePrefix = "./"

	networkHost = "host"
	networkNone = "none"
)

// A Request is what a container's variables ask of an image.
type Request struct {
	Image        string // as the container names it
	ClientConfig string // the URL of the application's Docker config.json, if it has one

	reference      registry.Reference // nil for a file
	family         *family
	mounts         []mount
	network        string
	hostname       string
	program        string
	skipEntrypoint bool
}

// Parse reads a container's environment, with the operator's additions. It returns nil for a container that runs on the host.
// Hadoop: DelegatingLinuxContainerRuntime.pickContainerRuntime.
func (s Settings) Parse(env map[string]string) (*Request, error) {
	kind := cmp.Or(strings.TrimSpace(env[typeVariable]), s.defaultType)
	if f := s.families[kind]; f != nil {
		return s.parseImage(f, env)
	}
	switch {
	case kind != "" && kind != typeHost:
		return nil, fmt.Errorf("the container asks for %s=%.100q, which this node does not allow; see %s", typeVariable, kind, AllowedKey)
	case s.hostRefused:
		return nil, fmt.Errorf("the container names no image, and this node runs none on the host, since %s lacks %s", AllowedKey, typeHost)
	case env[typeVariable] != "":
		return nil, nil
	}
	var asked []string
	for name, value := range env {
		if strings.HasPrefix(name, variablePrefix) && name != sysfsVariable && value != "" {
			asked = append(asked, fmt.Sprintf("%.100s=%.200q", name, value))
		}
	}
	if len(asked) == 0 {
		return nil, nil
	}
	slices.Sort(asked)
	return nil, fmt.Errorf("the container asks for an image with %s, but names no runtime; "+
		"set %s to docker, or to default to run on the host", strings.Join(asked, " and "), typeVariable)
}

func (s Settings) parseImage(f *family, env map[string]string) (*Request, error) {
	if f.disabled {
		return nil, fmt.Errorf("%s switches the runtime %s off; set module.enabled=true in its section [%[2]s]", executor.FileName, f.name)
	}
	r := &Request{
		Image: f.defaultImage, family: f, network: f.defaultNetwork, mounts: slices.Clone(f.defaultMounts),
		skipEntrypoint: strings.EqualFold(env[entrypointVariable], "false"),
	}
	ownPrefix := variablePrefix + strings.ToUpper(f.name) + "_"
	for _, name := range slices.Sorted(maps.Keys(env)) {
		suffix, isOwn := strings.CutPrefix(name, ownPrefix)
		value := strings.TrimSpace(env[name])
		if !isOwn || value == "" {
			continue
		}
		if err := r.set(suffix, value); err != nil {
			return nil, fmt.Errorf("%.100s=%.200q is refused: %w", name, value, err)
		}
	}
	if r.Image == "" {
		return nil, fmt.Errorf("the container names no image; set %sIMAGE", ownPrefix)
	}
	if s.ImpliedMounts != nil {
		for _, dir := range s.ImpliedMounts(env) {
			r.mountUnlessCovered(dir)
		}
	}
	return r, s.checkImage(r)
}

func (r *Request) mountUnlessCovered(dir string) {
	covered := slices.ContainsFunc(r.mounts, func(m mount) bool { return m.source != "" && paths.Within(dir, m.destination) })
	if !covered && checkDestination(dir) == nil {
		r.mounts = append(r.mounts, mount{source: dir, destination: dir, readOnly: true, isDefault: true})
	}
}

// set applies one variable, by the end of its name.
func (r *Request) set(suffix, value string) (err error) {
	var mounts []mount
	switch suffix {
	case "IMAGE":
		r.Image = value
	case "CLIENT_CONFIG":
		r.ClientConfig = value
	case "MOUNTS":
		mounts, err = parseMounts(value)
	case "TMPFS_MOUNTS":
		mounts, err = parseTmpfs(value)
	case "CONTAINER_NETWORK":
		r.network = value
		err = r.family.checkNetwork(value)
	case "CONTAINER_HOSTNAME":
		r.hostname = value
		if valid, _ := regexp.MatchString(`^[a-zA-Z0-9][\w.-]{0,63}$`, value); !valid {
			err = errors.New("a host name has at most 64 letters, digits, dots, hyphens and underscores")
		}
	case "RUNTIME":
		r.program = value
		if !slices.Contains(r.family.programs, value) || !slices.Contains(programs, value) {
			err = fmt.Errorf("it must be crun or runc, and be in %s%s.allowed-container-runtimes", prefix, r.family.name)
		}
	case "DELAYED_REMOVAL": // yarn.nodemanager.delete.debug-delay-sec keeps the bundle of every container
	default:
		err = refusal(suffix, value)
	}
	r.mounts = append(r.mounts, mounts...)
	return err
}

// refusal explains a variable that asks for what no container gets.
func refusal(suffix, value string) error {
	var reason string
	switch suffix {
	case "RUN_PRIVILEGED_CONTAINER":
		reason = "no container is privileged"
	case "CONTAINER_PID_NAMESPACE":
		reason = "no container in an image sees the host's processes"
	case "PORTS_MAPPING":
		reason = "there is no bridge network, and on the host's network ports need no mapping"
	case "RUN_OVERRIDE_DISABLE", "SERVICE_MODE":
		reason = "a container always runs its launch script, and never the image's command"
	default:
		reason = "Heddle has no such variable, and gives no container a capability or a device on request"
	}
	if strings.EqualFold(value, "false") {
		return nil
	}
	return fmt.Errorf("%s; remove it", reason)
}

func (f *family) checkNetwork(network string) error {
	switch {
	case network != networkHost && network != networkNone:
		return fmt.Errorf("a container has the network %s or %s, and cannot have %.100q", networkHost, networkNone, network)
	case !slices.Contains(f.networks, network):
		return fmt.Errorf("the network %s is not in %s%s.allowed-container-networks, or not in docker.allowed.networks", network, prefix, f.name)
	}
	return nil
}

// checkImage refuses an image that the operator does not trust. Hadoop would run it without its mounts, where it could only fail.
func (s Settings) checkImage(r *Request) (err error) {
	if strings.HasPrefix(r.Image, filePrefix) {
		if !s.allowFiles {
			return fmt.Errorf("the image %.200q is a file, and %s is false; push it to a trusted registry", r.Image, keyAllowFiles)
		}
		return nil
	}
	r.reference, err = registry.ParseReference(r.Image)
	if err != nil {
		return err
	}
	for _, trusted := range s.trusted {
		if trusted == "*" || registry.IsUnder(r.reference, trusted) {
			return nil
		}
	}
	return fmt.Errorf("the image %.200q is not from a trusted registry; %s, in the section [docker] of %s, is %q",
		r.Image, keyTrusted, executor.FileName, strings.Join(s.trusted, ","))
}
