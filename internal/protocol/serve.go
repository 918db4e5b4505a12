package protocol

import (
	"context"
	"errors"
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/protocol/wire"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

// Caller is who made a call: a user, and what the connection's token said if it had one.
type Caller = rpc.Caller

// CallerOf tells an implementation of one of the services who is calling it.
func CallerOf(ctx context.Context) Caller { return rpc.CallerOf(ctx) }

// A service is a protocol's Java name, and the file that declares all of its methods.
type service struct {
	name string
	file protoreflect.FileDescriptor
}

var (
	applicationClientService   = service{"org.apache.hadoop.yarn.api.ApplicationClientProtocolPB", pb.File_yarnpb_service_applications_proto}
	applicationMasterService   = service{"org.apache.hadoop.yarn.api.ApplicationMasterProtocolPB", pb.File_yarnpb_service_am_proto}
	containerManagementService = service{"org.apache.hadoop.yarn.api.ContainerManagementProtocolPB", pb.File_yarnpb_service_containers_proto}
	resourceTrackerService     = service{"org.apache.hadoop.yarn.server.api.ResourceTrackerPB", pb.File_yarnpb_service_tracker_proto}
	adminService               = service{
		"org.apache.hadoop.yarn.server.api.ResourceManagerAdministrationProtocolPB", pb.File_yarnpb_service_admin_proto,
	}
)

// A table collects the handlers of one service.
type table struct {
	service  service
	types    yarn.ResourceTypes
	handlers rpc.Methods
}

// newTable makes a table in which every method of the service answers that it is not supported.
func newTable(s service, types yarn.ResourceTypes) *table {
	t := &table{s, types, rpc.Methods{}}
	methods := s.file.Services().Get(0).Methods()
	for i := range methods.Len() {
		name := string(methods.Get(i).Name())
		t.handlers[name] = refusing(yarn.ErrRefused.Errorf("Heddle does not support %s", name))
	}
	return t
}

// set replaces a handler. It takes only the names that the .proto file declares, since a test compares that file with
// Hadoop's.
func (t *table) set(name string, handler rpc.Method) {
	if t.handlers[name] == nil {
		panic(t.service.file.Path() + " does not declare " + name)
	}
	t.handlers[name] = handler
}

// refuse makes some methods answer with an error of this kind, which names the feature that Heddle lacks.
func (t *table) refuse(kind yarn.Kind, feature string, names ...string) {
	for _, name := range names {
		t.set(name, refusing(kind.Errorf("Heddle does not support %s (%s)", feature, name)))
	}
}

// A Registry takes a service's handlers. An *rpc.Server is one.
type Registry interface {
	Register(protocol string, methods rpc.Methods)
}

func (t *table) register(server Registry) { server.Register(t.service.name, t.handlers) }

// refusing answers every call with the refusal, without reading the request.
func refusing(refusal error) rpc.Method {
	return func(context.Context, []byte) (proto.Message, error) { return nil, exception(refusal) }
}

func exception(err error) error {
	return &rpc.Error{Class: wire.ExceptionClass(err), Message: err.Error(), Internal: errors.Is(err, yarn.ErrInternal)}
}

// handle answers m with f, which sees only requests that have passed wire's checks.
func handle[In, Out, R any, Req pointerTo[R], Resp proto.Message](
	t *table, m wire.Method[In, Out, Req, Resp], f func(context.Context, In) (Out, error),
) {
	answer := func(ctx context.Context, in In) (proto.Message, error) {
		out, err := f(ctx, in)
		if err != nil {
			return nil, exception(err)
		}
		return fastEncode(m.Response, t.types, out), nil
	}
	decodeAndAnswer := rpc.Handle(func(ctx context.Context, request Req) (proto.Message, error) {
		in, err := m.Request.Decode(t.types, request)
		if err != nil {
			return nil, exception(err)
		}
		return answer(ctx, in)
	})
	t.set(m.Name, func(ctx context.Context, request []byte) (proto.Message, error) {
		if message, n := protowire.ConsumeBytes(request); n >= 0 {
			if in, ok := m.Request.FastDecode(t.types, message); ok {
				return answer(ctx, in)
			}
		}
		return decodeAndAnswer(ctx, request)
	})
}

// handlePaged is handle for a reply that comes in pages.
func handlePaged[In, Out, R any, Req pointerTo[R], Resp proto.Message](
	t *table, m wire.Method[In, Out, Req, Resp], f func(context.Context, In) iter.Seq2[Out, error],
) {
	t.set(m.Name, rpc.Handle(func(ctx context.Context, request Req) (proto.Message, error) {
		in, err := m.Request.Decode(t.types, request)
		if err != nil {
			return nil, exception(err)
		}
		return rpc.Paged{Message: m.Response.New(), Pages: func(yield func(proto.Message, error) bool) {
			for page, err := range f(ctx, in) {
				if err != nil {
					yield(nil, exception(err))
					return
				}
				if !yield(fastEncode(m.Response, t.types, page), nil) {
					return
				}
			}
		}}, nil
	}))
}

func fastEncode[T any, P proto.Message](m wire.Message[T, P], types yarn.ResourceTypes, value T) proto.Message {
	reply, appendLists := m.FastEncode(types, value)
	if appendLists != nil {
		return rpc.Extended{Message: reply, AppendFields: appendLists}
	}
	return reply
}

type pointerTo[R any] interface {
	*R
	proto.Message
}

// noRequest, noResponse and neither give Go methods the shape that handle takes.

func noRequest[Out any](f func(context.Context) (Out, error)) func(context.Context, wire.None) (Out, error) {
	return func(ctx context.Context, _ wire.None) (Out, error) { return f(ctx) }
}

func noResponse[In any](f func(context.Context, In) error) func(context.Context, In) (wire.None, error) {
	return func(ctx context.Context, in In) (wire.None, error) { return wire.None{}, f(ctx, in) }
}

func neither(f func(context.Context) error) func(context.Context, wire.None) (wire.None, error) {
	return func(ctx context.Context, _ wire.None) (wire.None, error) { return wire.None{}, f(ctx) }
}

// forApp does the same for a method that takes an application and one thing more.
func forApp[In, Out any](
	f func(context.Context, yarn.AppID, In) (Out, error),
) func(context.Context, wire.ForApp[In]) (Out, error) {
	return func(ctx context.Context, in wire.ForApp[In]) (Out, error) { return f(ctx, in.ID, in.Value) }
}
