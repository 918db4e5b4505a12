package rest

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"heddle/internal/auth"
	"heddle/internal/protocol/wire"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// submission is Hadoop's ApplicationSubmissionContextInfo.
type submission struct {
	ID             string        `xml:"application-id"`
	Name           string        `xml:"application-name"`
	Type           string        `xml:"application-type"`
	Queue          string        `xml:"queue"`
	Priority       *int32        `xml:"priority"`
	Tags           []string      `xml:"application-tags>tag"`
	Resource       size          `xml:"resource"`
	AM             launchContext `xml:"am-container-spec"`
	Unmanaged      bool          `xml:"unmanaged-AM"`
	MaxAttempts    int32         `xml:"max-app-attempts"`
	ValidityMS     int64         `xml:"attempt-failures-validity-interval"`
	KeepContainers bool          `xml:"keep-containers-across-application-attempts"`
	Label          string        `xml:"app-node-label-expression"`
	CancelTokens   *bool         `xml:"cancel-tokens-when-complete"`
	AMLabel        string        `xml:"am-container-node-label-expression"`
	Reservation    string        `xml:"reservation-id"`
	Logs           struct {
		Include       string `xml:"log-include-pattern"`
		Exclude       string `xml:"log-exclude-pattern"`
		RolledInclude string `xml:"rolled-log-include-pattern"`
		RolledExclude string `xml:"rolled-log-exclude-pattern"`
		PolicyClass   string `xml:"log-aggregation-policy-class-name"`
		PolicyParams  string `xml:"log-aggregation-policy-parameters"`
	} `xml:"log-aggregation-context"`
}

// size is Hadoop's ResourceInfo, as a request has it.
type size struct {
	MemoryMB int64 `xml:"memory"`
	VCores   int64 `xml:"vCores"`
	Others   []struct {
		Name  string `xml:"name"`
		Value int64  `xml:"value"`
	} `xml:"resourceInformations>resourceInformation"`
}

// launchContext is Hadoop's ContainerLaunchContextInfo.
type launchContext struct {
	Files       []entry[localResource] `xml:"local-resources>entry"`
	Env         []entry[string]        `xml:"environment>entry"`
	Command     []string               `xml:"commands>command"`
	ServiceData []entry[string]        `xml:"service-data>entry"`
	ACLs        []entry[string]        `xml:"application-acls>entry"`
	Tokens      []entry[string]        `xml:"credentials>tokens>entry"`
	Secrets     []entry[string]        `xml:"credentials>secrets>entry"`
}

type entry[V any] struct {
	Key   string `xml:"key"`
	Value V      `xml:"value"`
}

// localResource is Hadoop's LocalResourceInfo.
type localResource struct {
	URL        string `xml:"resource"`
	Type       string `xml:"type"`
	Visibility string `xml:"visibility"`
	Size       int64  `xml:"size"`
	Timestamp  int64  `xml:"timestamp"`
	Pattern    string `xml:"pattern"`
}

func (a *api) newApplication(r *http.Request) (webapp.Answer, error) {
	app, err := a.rm.NewApplication(r.Context())
	if err != nil {
		return webapp.Answer{}, err
	}
	return bare("NewApplication", webapp.Object{"application-id": app.ID.String(), "maximum-resource-capability": a.resource(app.MaxSize)})
}

func (a *api) submit(r *http.Request) (webapp.Answer, error) {
	var body submission
	if err := webapp.ReadBody(r, "application-submission-context", &body); err != nil {
		return webapp.Answer{}, err
	}
	s, err := body.read(a.Types)
	if err == nil {
		s, err = asByRPC(wire.Submission, a.Types, s)
	}
	if err == nil {
		err = a.rm.Submit(r.Context(), s)
	}
	return webapp.Answer{Status: http.StatusAccepted, Location: a.Scheme.URL(r.Host) + Root + "/apps/" + s.ID.String()}, err
}

func (b *submission) read(types yarn.ResourceTypes) (yarn.Submission, error) {
	id, err := yarn.ParseAppID(b.ID)
	if err != nil {
		return yarn.Submission{}, fmt.Errorf("application-id: %w, and POST %s/apps/new-application gives one", err, Root)
	}
	if b.Reservation != "" {
		return yarn.Submission{}, errors.New("the reservation system is not supported; submit without a reservation-id")
	}
	size, sizeErr := b.Resource.read(types)
	am, amErr := b.AM.read()
	s := yarn.Submission{
		ID: id, Name: b.Name, Type: cmp.Or(b.Type, "YARN"), Queue: b.Queue, Label: b.Label, Unmanaged: b.Unmanaged, AM: am,
		AMAsks:      []yarn.ResourceRequest{{ResourceName: yarn.Anywhere, Size: size, Count: 1, Label: b.AMLabel}},
		MaxAttempts: b.MaxAttempts, FailureValidity: time.Duration(min(max(b.ValidityMS, 0), 1<<42)) * time.Millisecond,
		KeepContainers: b.KeepContainers, LogAggregation: yarn.LogAggregationContext(b.Logs),
		KeepTokens: b.CancelTokens != nil && !*b.CancelTokens,
		EmptyLabel: b.Label == "", // Hadoop's REST has no way to leave it out
	}
	if b.Priority != nil {
		s.Priority = *b.Priority
		s.HasPriority = true
	}
	for _, tag := range b.Tags { // as Java's ApplicationSubmissionContext does
		s.Tags = append(s.Tags, strings.ToLower(tag))
	}
	return s, errors.Join(sizeErr, amErr)
}

func (s *size) read(types yarn.ResourceTypes) (yarn.Resource, error) {
	r := yarn.Size(s.MemoryMB, s.VCores)
	for _, other := range s.Others {
		i, known := types.Index(other.Name)
		if !known {
			return r, fmt.Errorf("resource: the cluster has no type %.80q; see resource-types.xml", other.Name)
		}
		r[i] = cmp.Or(r[i], other.Value)
	}
	for i, amount := range r {
		if amount < 0 || amount > yarn.MaxAmount {
			return r, fmt.Errorf("resource: %s is %d; give 0 to %d", types.Name(i), amount, yarn.MaxAmount)
		}
	}
	return r, nil
}

func (l *launchContext) read() (c yarn.ContainerLaunchContext, err error) {
	c = yarn.ContainerLaunchContext{
		Command:     l.Command,
		Env:         map[string]string{},
		Resources:   map[string]yarn.LocalResource{},
		ServiceData: map[string][]byte{},
	}
	for _, e := range l.Env {
		c.Env[e.Key] = e.Value
	}
	for _, e := range l.Files {
		c.Resources[e.Key], err = e.Value.read()
		if err != nil {
			return c, fmt.Errorf("local resource %.80q: %w", e.Key, err)
		}
	}
	c.Credentials, err = l.credentials()
	if err != nil {
		return c, err
	}
	for _, e := range l.ServiceData {
		c.ServiceData[e.Key], err = auth.DecodeBase64(e.Value)
		if err != nil {
			return c, fmt.Errorf("service-data %.80q: %w", e.Key, err)
		}
	}
	for _, e := range l.ACLs {
		switch e.Key {
		case "VIEW_APP":
			c.ACLs.View = &e.Value
		case "MODIFY_APP":
			c.ACLs.Modify = &e.Value
		default:
			return c, fmt.Errorf("application-acls has %.80q; it may have VIEW_APP and MODIFY_APP", e.Key)
		}
	}
	return c, nil
}

// credentials gives the token file, or nil for an empty one. Hadoop: RMWebAppUtil.createCredentials.
func (l *launchContext) credentials() ([]byte, error) {
	if len(l.Tokens)+len(l.Secrets) == 0 {
		return nil, nil
	}
	var credentials auth.Credentials
	for _, e := range l.Tokens {
		token, err := auth.ParseTokenText(e.Value)
		if err != nil {
			return nil, yarn.ErrRefused.Errorf("credentials, token %.80q: %v", e.Key, err)
		}
		credentials.SetToken(e.Key, token)
	}
	for _, e := range l.Secrets {
		secret, err := auth.DecodeBase64(e.Value)
		if err != nil {
			return nil, fmt.Errorf("credentials, secret %.80q: %w", e.Key, err)
		}
		credentials.SetSecret(e.Key, secret)
	}
	return credentials.Bytes(), nil
}

var (
	fileTypes    = map[string]yarn.ResourceType{"ARCHIVE": yarn.ResourceArchive, "FILE": yarn.ResourceFile, "PATTERN": yarn.ResourcePattern}
	visibilities = map[string]yarn.Visibility{
		"PUBLIC": yarn.VisibilityPublic, "PRIVATE": yarn.VisibilityPrivate, "APPLICATION": yarn.VisibilityApplication,
	}
)

func (f *localResource) read() (yarn.LocalResource, error) {
	r := yarn.LocalResource{
		Size:        f.Size,
		TimestampMS: f.Timestamp,
		Type:        fileTypes[f.Type],
		Visibility:  visibilities[f.Visibility],
		Pattern:     f.Pattern,
	}
	at, err := url.Parse(f.URL)
	switch {
	case err != nil:
		return r, err
	case r.Type == 0:
		return r, errors.New("its type should be FILE, ARCHIVE or PATTERN")
	case r.Visibility == 0:
		return r, errors.New("its visibility should be PUBLIC, PRIVATE or APPLICATION")
	}
	port, err := strconv.ParseInt(cmp.Or(at.Port(), "-1"), 10, 32)
	r.URL = yarn.URL{Scheme: at.Scheme, UserInfo: at.User.String(), Host: at.Hostname(), Port: int32(port), Path: at.Path}
	return r, err
}
