package wire

import (
	"google.golang.org/protobuf/proto"

	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

// This file has the calls that change the launch context or the resources of a running container.

var bareContainerID = message(
	byValue((*encoder).containerID),
	(*decoder).containerID)

// The calls that name only a container.
var (
	Restart  = method("restartContainer", bareContainerID, nothing)
	Rollback = method("rollbackLastReInitialization", bareContainerID, nothing)
	Commit   = method("commitLastReInitialization", bareContainerID, nothing)
)

// ReInitialize gives a running container a new launch context.
var ReInitialize = method("reInitializeContainer",
	message(
		func(e *encoder, v yarn.ReInitializeRequest) *pb.ReInitializeContainerRequestProto {
			return &pb.ReInitializeContainerRequestProto{
				ContainerId: e.containerID(&v.ID), ContainerLaunchContext: encodeLaunch(&v.Launch), AutoCommit: &v.AutoCommit,
			}
		},
		func(d *decoder, p *pb.ReInitializeContainerRequestProto) yarn.ReInitializeRequest {
			d.need("container_launch_context", p.GetContainerLaunchContext() != nil)
			return yarn.ReInitializeRequest{
				ID:         d.containerID(p.GetContainerId()),
				Launch:     d.launch("container_launch_context", p.GetContainerLaunchContext()),
				AutoCommit: deref(p.AutoCommit),
			}
		}),
	nothing)

// Localize asks for more resources for a running container.
var Localize = method("localize",
	message(
		func(e *encoder, v yarn.LocalizationRequest) *pb.ResourceLocalizationRequestProto {
			return &pb.ResourceLocalizationRequestProto{ContainerId: e.containerID(&v.ID), LocalResources: encodeLocalResources(v.Resources)}
		},
		func(d *decoder, p *pb.ResourceLocalizationRequestProto) yarn.LocalizationRequest {
			if size := proto.Size(p); size > maxLaunch {
				d.fail("the request is %d bytes long; the limit is %d", size, maxLaunch)
				return yarn.LocalizationRequest{}
			}
			return yarn.LocalizationRequest{ID: d.containerID(p.GetContainerId()), Resources: toMap(p.GetLocalResources(), d.localResource)}
		}),
	nothing)

// LocalizationStatuses asks how far containers' resources have come.
var LocalizationStatuses = method("getLocalizationStatuses",
	message(
		func(e *encoder, v []yarn.ContainerID) *pb.GetLocalizationStatusesRequestProto {
			return &pb.GetLocalizationStatusesRequestProto{ContainerId: encodeAll(e, v, (*encoder).containerID)}
		},
		func(d *decoder, p *pb.GetLocalizationStatusesRequestProto) []yarn.ContainerID {
			return decodeAll(d, p.GetContainerId(), (*decoder).containerID)
		}),
	message(
		func(e *encoder, v yarn.LocalizationResult) *pb.GetLocalizationStatusesResponseProto {
			return &pb.GetLocalizationStatusesResponseProto{
				CntnLocalizationStatuses: encodeAll(e, v.Containers, (*encoder).containerLocalization),
				FailedRequests:           encodeAll(e, v.Failed, (*encoder).failure),
			}
		},
		func(d *decoder, p *pb.GetLocalizationStatusesResponseProto) yarn.LocalizationResult {
			return yarn.LocalizationResult{
				Containers: decodeAll(d, p.GetCntnLocalizationStatuses(), (*decoder).containerLocalization),
				Failed:     decodeAll(d, p.GetFailedRequests(), (*decoder).failure),
			}
		}))

func (e *encoder) containerLocalization(c *yarn.ContainerLocalization) *pb.ContainerLocalizationStatusesProto {
	return &pb.ContainerLocalizationStatusesProto{
		ContainerId: e.containerID(&c.ID),
		LocalizationStatuses: encodeAll(e, c.Resources, func(_ *encoder, s *yarn.LocalizationStatus) *pb.LocalizationStatusProto {
			return &pb.LocalizationStatusProto{
				ResourceKey: &s.Link, LocalizationState: (*pb.LocalizationStateProto)(&s.State), Diagnostics: unlessZero(s.Diagnostics),
			}
		}),
	}
}

func (d *decoder) containerLocalization(p *pb.ContainerLocalizationStatusesProto) yarn.ContainerLocalization {
	return yarn.ContainerLocalization{
		ID: d.containerID(p.GetContainerId()),
		Resources: decodeAll(d, p.GetLocalizationStatuses(), func(d *decoder, s *pb.LocalizationStatusProto) yarn.LocalizationStatus {
			return yarn.LocalizationStatus{
				Link:        s.GetResourceKey(),
				State:       enum(d, "localization_state", s.LocalizationState, yarn.LocalizationPending, yarn.LocalizationFailed),
				Diagnostics: diagnostics(s.Diagnostics),
			}
		}),
	}
}
