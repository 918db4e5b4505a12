package wire

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

// LaunchContext converts a launch context outside any call, for a node's journal.
var LaunchContext = message(
	func(_ *encoder, v yarn.ContainerLaunchContext) *pb.ContainerLaunchContextProto {
		return encodeLaunch(&v)
	},
	func(d *decoder, p *pb.ContainerLaunchContextProto) yarn.ContainerLaunchContext {
		return d.launch("container_launch_context", p)
	})

func encodeLaunch(l *yarn.ContainerLaunchContext) *pb.ContainerLaunchContextProto {
	p := &pb.ContainerLaunchContextProto{
		LocalResources: encodeLocalResources(l.Resources),
		Environment: entries(l.Env, func(name, value string) *pb.StringStringMapProto {
			return &pb.StringStringMapProto{Key: &name, Value: &value}
		}),
		ServiceData:     encodeServiceData(l.ServiceData),
		Command:         l.Command,
		ApplicationAcls: encodeACLs(l.ACLs),
	}
	if len(l.Credentials) > 0 { // Java would try to parse an empty file
		p.Tokens = l.Credentials
	}
	if len(l.TokensConf) > 0 {
		p.TokensConf = l.TokensConf
	}
	if r := l.Retry; r != nil {
		p.ContainerRetryContext = &pb.ContainerRetryContextProto{
			RetryPolicy:              (*pb.ContainerRetryPolicyProto)(&r.Policy),
			ErrorCodes:               r.ErrorCodes,
			MaxRetries:               &r.MaxRetries,
			RetryInterval:            new(int32(min(r.Interval.Milliseconds(), math.MaxInt32))),
			FailuresValidityInterval: unlessZero(r.FailuresValidity.Milliseconds()),
		}
	}
	return p
}

func (d *decoder) retryContext(p *pb.ContainerRetryContextProto) *yarn.ContainerRetryContext {
	if p.GetRetryPolicy() == pb.ContainerRetryPolicyProto_NEVER_RETRY {
		return nil
	}
	return &yarn.ContainerRetryContext{
		Policy:           enum(d, "retry_policy", p.RetryPolicy, yarn.RetryOnAllErrors, yarn.RetryOnSpecificErrorCodes),
		ErrorCodes:       p.GetErrorCodes(),
		MaxRetries:       p.GetMaxRetries(),
		Interval:         duration(int64(p.GetRetryInterval()), time.Millisecond),
		FailuresValidity: duration(p.GetFailuresValidityInterval(), time.Millisecond),
	}
}

func (d *decoder) launch(field string, p *pb.ContainerLaunchContextProto) yarn.ContainerLaunchContext {
	if size := proto.Size(p); size > maxLaunch {
		d.fail("%s is %d bytes long; the limit is %d", field, size, maxLaunch)
		return yarn.ContainerLaunchContext{}
	}
	return yarn.ContainerLaunchContext{
		Resources:   toMap(p.GetLocalResources(), d.localResource),
		Credentials: p.GetTokens(),
		ServiceData: serviceData(p.GetServiceData()),
		Env:         toMap(p.GetEnvironment(), (*pb.StringStringMapProto).GetValue),
		Command:     p.GetCommand(),
		ACLs:        acls(p.GetApplicationAcls()),
		Retry:       d.retryContext(p.GetContainerRetryContext()),
		TokensConf:  p.GetTokensConf(),
	}
}

// entries lists a map in order of key, so that equal values have equal bytes.
func entries[V, P any](m map[string]V, entry func(string, V) P) (list []P) {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		list = append(list, entry(key, m[key]))
	}
	return list
}

func toMap[P interface{ GetKey() string }, V any](list []P, value func(P) V) map[string]V {
	if len(list) == 0 {
		return nil
	}
	m := make(map[string]V, len(list))
	for _, p := range list {
		m[p.GetKey()] = value(p)
	}
	return m
}

func encodeServiceData(m map[string][]byte) []*pb.StringBytesMapProto {
	return entries(m, func(name string, data []byte) *pb.StringBytesMapProto {
		return &pb.StringBytesMapProto{Key: &name, Value: present(data)}
	})
}

func serviceData(list []*pb.StringBytesMapProto) map[string][]byte {
	return toMap(list, (*pb.StringBytesMapProto).GetValue)
}

func encodeLocalResources(m map[string]yarn.LocalResource) []*pb.StringLocalResourceMapProto {
	return entries(m, func(name string, r yarn.LocalResource) *pb.StringLocalResourceMapProto {
		return &pb.StringLocalResourceMapProto{Key: &name, Value: encodeLocalResource(&r)}
	})
}

func encodeLocalResource(r *yarn.LocalResource) *pb.LocalResourceProto {
	return &pb.LocalResourceProto{
		Resource: &pb.URLProto{
			Scheme: unlessZero(r.URL.Scheme), UserInfo: unlessZero(r.URL.UserInfo), Host: unlessZero(r.URL.Host),
			Port: &r.URL.Port, File: &r.URL.Path,
		},
		Size:       &r.Size,
		Timestamp:  &r.TimestampMS,
		Type:       (*pb.LocalResourceTypeProto)(&r.Type),
		Visibility: (*pb.LocalResourceVisibilityProto)(&r.Visibility),
		Pattern:    unlessZero(r.Pattern),

		ShouldBeUploadedToSharedCache: unlessZero(r.UploadToSharedCache),
	}
}

func (d *decoder) localResource(entry *pb.StringLocalResourceMapProto) yarn.LocalResource {
	d.need("the name of a local resource", entry.GetKey() != "")
	field := fmt.Sprintf("local resource %.80q: ", entry.GetKey())
	p := entry.GetValue()
	url := entry.GetValue().GetResource()
	if url == nil {
		d.need(field+"URL", false)
		return yarn.LocalResource{}
	}
	port := url.GetPort()
	if port <= 0 {
		port = -1
	}
	return yarn.LocalResource{
		URL: yarn.URL{
			Scheme: url.GetScheme(), UserInfo: url.GetUserInfo(), Host: url.GetHost(), Port: port,
			Path: d.name(field+"file", url.GetFile(), maxURL),
		},
		Size:        p.GetSize(), // never checked, and some clients send -1
		TimestampMS: p.GetTimestamp(),
		Type:        enum(d, field+"type", p.Type, yarn.ResourceArchive, yarn.ResourcePattern),
		Visibility:  enum(d, field+"visibility", p.Visibility, yarn.VisibilityPublic, yarn.VisibilityApplication),
		Pattern:     p.GetPattern(),

		UploadToSharedCache: p.GetShouldBeUploadedToSharedCache(),
	}
}

func encodeACLs(a yarn.AppACLs) (list []*pb.ApplicationACLMapProto) {
	add := func(access pb.ApplicationAccessTypeProto, acl *string) {
		if acl != nil {
			list = append(list, &pb.ApplicationACLMapProto{AccessType: &access, Acl: acl})
		}
	}
	add(pb.ApplicationAccessTypeProto_APPACCESS_VIEW_APP, a.View)
	add(pb.ApplicationAccessTypeProto_APPACCESS_MODIFY_APP, a.Modify)
	return list
}

func acls(list []*pb.ApplicationACLMapProto) (a yarn.AppACLs) {
	for _, p := range list {
		switch p.GetAccessType() {
		case pb.ApplicationAccessTypeProto_APPACCESS_VIEW_APP:
			a.View = new(p.GetAcl())
		case pb.ApplicationAccessTypeProto_APPACCESS_MODIFY_APP:
			a.Modify = new(p.GetAcl())
		}
	}
	return a
}
