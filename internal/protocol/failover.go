package protocol

import (
	"context"
	"errors"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/rpc"
	"heddle/internal/yarn"
)

// Failover reports and changes whether a ResourceManager is active or standby. With high availability (HA), each serves
// it on its admin port. Hadoop: HAServiceProtocol, served by AdminService.
type Failover interface {
	State(ctx context.Context) (HAState, error)
	CheckHealth(ctx context.Context) error
	BecomeActive(ctx context.Context, by RequestSource) error
	BecomeStandby(ctx context.Context, by RequestSource) error
}

// HAState says whether a ResourceManager serves the cluster. Hadoop: HAServiceProtocol.HAServiceState.
type HAState int32

// The states that Heddle has. Hadoop's may also be initializing.
const (
	Active  = HAState(pb.HAServiceStateProto_ACTIVE)
	Standby = HAState(pb.HAServiceStateProto_STANDBY)
)

func (s HAState) String() string { return strings.ToLower(pb.HAServiceStateProto(s).String()) }

// RequestSource says who asks for a transition. Hadoop: HAServiceProtocol.RequestSource.
type RequestSource int32

// The values of RequestSource.
const (
	ByUser       = RequestSource(pb.HARequestSource_REQUEST_BY_USER)
	ByUserForced = RequestSource(pb.HARequestSource_REQUEST_BY_USER_FORCED) // in spite of automatic failover
	ByController = RequestSource(pb.HARequestSource_REQUEST_BY_ZKFC)
)

var haService = service{"org.apache.hadoop.ha.HAServiceProtocol", pb.File_yarnpb_service_failover_proto}

const (
	getServiceStatus    = "getServiceStatus"
	monitorHealth       = "monitorHealth"
	transitionToActive  = "transitionToActive"
	transitionToStandby = "transitionToStandby"

	// The exception classes that HAServiceProtocol declares, besides AccessControlException.
	healthCheckFailed = "org.apache.hadoop.ha.HealthCheckFailedException"
	serviceFailed     = "org.apache.hadoop.ha.ServiceFailedException"
)

// ServeFailover offers impl on server.
func ServeFailover(server Registry, impl Failover) {
	outcome := func(err error, class string) (proto.Message, error) {
		switch {
		case err == nil:
			return &pb.Empty{}, nil
		case errors.Is(err, yarn.ErrAccessDenied):
			return nil, exception(err)
		}
		return nil, &rpc.Error{Class: class, Message: err.Error()}
	}
	t := newTable(haService, nil)
	t.set(getServiceStatus, func(ctx context.Context, _ []byte) (proto.Message, error) {
		state, err := impl.State(ctx)
		if err != nil {
			return outcome(err, serviceFailed)
		}
		return &pb.GetServiceStatusResponseProto{State: new(pb.HAServiceStateProto(state)), ReadyToBecomeActive: new(true)}, nil
	})
	t.set(monitorHealth, func(ctx context.Context, _ []byte) (proto.Message, error) {
		return outcome(impl.CheckHealth(ctx), healthCheckFailed)
	})
	t.set(transitionToActive, rpc.Handle(func(ctx context.Context, p *pb.TransitionToActiveRequestProto) (proto.Message, error) {
		return outcome(impl.BecomeActive(ctx, RequestSource(p.GetReqInfo().GetReqSource())), serviceFailed)
	}))
	t.set(transitionToStandby, rpc.Handle(func(ctx context.Context, p *pb.TransitionToStandbyRequestProto) (proto.Message, error) {
		return outcome(impl.BecomeStandby(ctx, RequestSource(p.GetReqInfo().GetReqSource())), serviceFailed)
	}))
	t.register(server)
}

// FailoverClient calls the admin port of one ResourceManager, so its Options should have one address.
type FailoverClient struct{ *client }

// NewFailoverClient makes a client, which must be closed. It does not connect yet.
func NewFailoverClient(o Options) *FailoverClient { return &FailoverClient{newClient(haService, o)} }

// State implements [Failover].
func (c *FailoverClient) State(ctx context.Context) (HAState, error) {
	var reply pb.GetServiceStatusResponseProto
	err := c.callWithRetries(ctx, getServiceStatus, &pb.Empty{}, &reply)
	return HAState(reply.GetState()), err
}

// CheckHealth implements [Failover].
func (c *FailoverClient) CheckHealth(ctx context.Context) error {
	return c.callWithRetries(ctx, monitorHealth, &pb.Empty{}, &pb.Empty{})
}

// BecomeActive implements [Failover].
func (c *FailoverClient) BecomeActive(ctx context.Context, by RequestSource) error {
	return c.callWithRetries(ctx, transitionToActive, &pb.TransitionToActiveRequestProto{ReqInfo: by.encode()}, &pb.Empty{})
}

// BecomeStandby implements [Failover].
func (c *FailoverClient) BecomeStandby(ctx context.Context, by RequestSource) error {
	return c.callWithRetries(ctx, transitionToStandby, &pb.TransitionToStandbyRequestProto{ReqInfo: by.encode()}, &pb.Empty{})
}

func (r RequestSource) encode() *pb.HAStateChangeRequestInfoProto {
	return &pb.HAStateChangeRequestInfoProto{ReqSource: new(pb.HARequestSource(r))}
}
