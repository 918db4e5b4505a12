package wire

import (
	"math"
	"time"

	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

// The methods of ResourceManagerAdministrationProtocol that reread a part of the configuration.
var (
	RefreshQueues      = method("refreshQueues", nothing, nothing)
	RefreshAdminACLs   = method("refreshAdminAcls", nothing, nothing)
	RefreshGroups      = method("refreshUserToGroupsMappings", nothing, nothing)
	RefreshProxyUsers  = method("refreshSuperUserGroupsConfiguration", nothing, nothing)
	RefreshServiceACLs = method("refreshServiceAcls", nothing, nothing)
	RefreshMaxPriority = method("refreshClusterMaxPriority", nothing, nothing)
	RefreshNodeSizes   = method("refreshNodesResources", nothing, nothing)
)

// Groups lists a user's groups.
var Groups = method("getGroupsForUser",
	message(
		func(_ *encoder, v string) *pb.GetGroupsForUserRequestProto {
			return &pb.GetGroupsForUserRequestProto{User: &v}
		},
		func(d *decoder, p *pb.GetGroupsForUserRequestProto) string {
			return d.name("user", p.GetUser(), maxUser)
		}),
	message(
		func(_ *encoder, v []string) *pb.GetGroupsForUserResponseProto {
			return &pb.GetGroupsForUserResponseProto{Groups: v}
		},
		func(_ *decoder, p *pb.GetGroupsForUserResponseProto) []string {
			return p.GetGroups()
		}))

// RefreshNodes rereads the lists of included and excluded hosts.
var RefreshNodes = method("refreshNodes",
	message(
		func(_ *encoder, v yarn.NodeRefresh) *pb.RefreshNodesRequestProto {
			p := &pb.RefreshNodesRequestProto{DecommissionType: pb.RefreshNodesRequestProto_NORMAL.Enum()}
			if v.Graceful {
				p.DecommissionType = pb.RefreshNodesRequestProto_GRACEFUL.Enum()
			}
			if v.HasTimeout {
				p.DecommissionTimeout = wholeUnits(v.Timeout, time.Second)
			}
			return p
		},
		func(_ *decoder, p *pb.RefreshNodesRequestProto) yarn.NodeRefresh {
			return yarn.NodeRefresh{
				Graceful: p.GetDecommissionType() == pb.RefreshNodesRequestProto_GRACEFUL,
				Timeout:  time.Duration(p.GetDecommissionTimeout()) * time.Second, HasTimeout: p.DecommissionTimeout != nil,
			}
		}),
	nothing)

// wholeUnits writes a time limit, with -1 for none.
func wholeUnits(d, unit time.Duration) *int32 {
	if d < 0 {
		return new(int32(-1))
	}
	return new(int32(min(d/unit, math.MaxInt32)))
}

// Decommissioning lists the nodes that are in graceful decommissioning.
var Decommissioning = method("checkForDecommissioningNodes", nothing,
	message(
		func(e *encoder, v []yarn.NodeID) *pb.CheckForDecommissioningNodesResponseProto {
			return &pb.CheckForDecommissioningNodesResponseProto{DecommissioningNodes: encodeAll(e, v, (*encoder).nodeID)}
		},
		func(d *decoder, p *pb.CheckForDecommissioningNodesResponseProto) []yarn.NodeID {
			return decodeAll(d, p.GetDecommissioningNodes(), (*decoder).nodeID)
		}))

// ResizeNodes gives nodes other sizes.
var ResizeNodes = method("updateNodeResource",
	message(
		func(e *encoder, v []yarn.NodeResize) *pb.UpdateNodeResourceRequestProto {
			return &pb.UpdateNodeResourceRequestProto{NodeResourceMap: encodeAll(e, v, (*encoder).nodeResize)}
		},
		func(d *decoder, p *pb.UpdateNodeResourceRequestProto) []yarn.NodeResize {
			return decodeAll(d, p.GetNodeResourceMap(), (*decoder).nodeResize)
		}),
	nothing)

func (e *encoder) nodeResize(r *yarn.NodeResize) *pb.NodeResourceMapProto {
	return &pb.NodeResourceMapProto{NodeId: e.nodeID(&r.ID), ResourceOption: &pb.ResourceOptionProto{
		Resource: e.resource(r.Size), OverCommitTimeout: wholeUnits(r.OverCommitTimeout, time.Millisecond),
	}}
}

func (d *decoder) nodeResize(p *pb.NodeResourceMapProto) yarn.NodeResize {
	option := p.GetResourceOption()
	r := yarn.NodeResize{
		ID:                d.nodeID(p.GetNodeId()),
		Size:              d.size("resource_option.resource", option.GetResource()),
		OverCommitTimeout: -time.Millisecond,
	}
	if option != nil && option.OverCommitTimeout != nil {
		r.OverCommitTimeout = time.Duration(option.GetOverCommitTimeout()) * time.Millisecond
	}
	return r
}
