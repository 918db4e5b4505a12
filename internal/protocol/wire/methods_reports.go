package wire

import (
	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

// App reports on one application.
var App = method("getApplicationReport",
	message(
		func(e *encoder, v yarn.AppID) *pb.GetApplicationReportRequestProto {
			return &pb.GetApplicationReportRequestProto{ApplicationId: e.appID(&v)}
		},
		func(d *decoder, p *pb.GetApplicationReportRequestProto) yarn.AppID {
			return d.appID(p.GetApplicationId())
		}),
	message(
		func(e *encoder, v yarn.AppReport) *pb.GetApplicationReportResponseProto {
			return &pb.GetApplicationReportResponseProto{ApplicationReport: e.appReport(&v)}
		},
		func(d *decoder, p *pb.GetApplicationReportResponseProto) yarn.AppReport {
			return d.appReport(p.GetApplicationReport())
		}))

// Apps lists applications.
var Apps = method("getApplications",
	message((*encoder).appFilter, (*decoder).appFilter),
	message(
		func(e *encoder, v []yarn.AppReport) *pb.GetApplicationsResponseProto {
			return &pb.GetApplicationsResponseProto{Applications: encodeAll(e, v, (*encoder).appReport)}
		},
		func(d *decoder, p *pb.GetApplicationsResponseProto) []yarn.AppReport {
			return decodeAll(d, p.GetApplications(), (*decoder).appReport)
		}))

// Attempt reports on one attempt.
var Attempt = method("getApplicationAttemptReport",
	message(
		func(e *encoder, v yarn.AttemptID) *pb.GetApplicationAttemptReportRequestProto {
			return &pb.GetApplicationAttemptReportRequestProto{ApplicationAttemptId: e.attemptID(v)}
		},
		func(d *decoder, p *pb.GetApplicationAttemptReportRequestProto) yarn.AttemptID {
			return d.attemptID(p.GetApplicationAttemptId())
		}),
	message(
		func(e *encoder, v yarn.AttemptReport) *pb.GetApplicationAttemptReportResponseProto {
			return &pb.GetApplicationAttemptReportResponseProto{ApplicationAttemptReport: e.attemptReport(&v)}
		},
		func(d *decoder, p *pb.GetApplicationAttemptReportResponseProto) yarn.AttemptReport {
			return d.attemptReport(p.GetApplicationAttemptReport())
		}))

// Attempts lists an application's attempts.
var Attempts = method("getApplicationAttempts",
	message(
		func(e *encoder, v yarn.AppID) *pb.GetApplicationAttemptsRequestProto {
			return &pb.GetApplicationAttemptsRequestProto{ApplicationId: e.appID(&v)}
		},
		func(d *decoder, p *pb.GetApplicationAttemptsRequestProto) yarn.AppID {
			return d.appID(p.GetApplicationId())
		}),
	message(
		func(e *encoder, v []yarn.AttemptReport) *pb.GetApplicationAttemptsResponseProto {
			return &pb.GetApplicationAttemptsResponseProto{ApplicationAttempts: encodeAll(e, v, (*encoder).attemptReport)}
		},
		func(d *decoder, p *pb.GetApplicationAttemptsResponseProto) []yarn.AttemptReport {
			return decodeAll(d, p.GetApplicationAttempts(), (*decoder).attemptReport)
		}))

// ContainerReport reports on one container.
var ContainerReport = method("getContainerReport",
	message(
		func(e *encoder, v yarn.ContainerID) *pb.GetContainerReportRequestProto {
			return &pb.GetContainerReportRequestProto{ContainerId: e.containerID(&v)}
		},
		func(d *decoder, p *pb.GetContainerReportRequestProto) yarn.ContainerID {
			return d.containerID(p.GetContainerId())
		}),
	message(
		func(e *encoder, v yarn.ContainerReport) *pb.GetContainerReportResponseProto {
			return &pb.GetContainerReportResponseProto{ContainerReport: e.containerReport(&v)}
		},
		func(d *decoder, p *pb.GetContainerReportResponseProto) yarn.ContainerReport {
			return d.containerReport(p.GetContainerReport())
		}))

// Containers lists an attempt's containers.
var Containers = method("getContainers",
	message(
		func(e *encoder, v yarn.AttemptID) *pb.GetContainersRequestProto {
			return &pb.GetContainersRequestProto{ApplicationAttemptId: e.attemptID(v)}
		},
		func(d *decoder, p *pb.GetContainersRequestProto) yarn.AttemptID {
			return d.attemptID(p.GetApplicationAttemptId())
		}),
	message(
		func(e *encoder, v []yarn.ContainerReport) *pb.GetContainersResponseProto {
			return &pb.GetContainersResponseProto{Containers: encodeAll(e, v, (*encoder).containerReport)}
		},
		func(d *decoder, p *pb.GetContainersResponseProto) []yarn.ContainerReport {
			return decodeAll(d, p.GetContainers(), (*decoder).containerReport)
		}))

// Metrics counts nodes.
var Metrics = method("getClusterMetrics",
	nothing,
	message((*encoder).metrics, (*decoder).metrics))

// Nodes lists nodes.
var Nodes = method("getClusterNodes",
	message(
		func(e *encoder, v []yarn.NodeState) *pb.GetClusterNodesRequestProto {
			return &pb.GetClusterNodesRequestProto{NodeStates: encodeAll(e, v, encodeEnum[pb.NodeStateProto, yarn.NodeState])}
		},
		func(d *decoder, p *pb.GetClusterNodesRequestProto) []yarn.NodeState {
			return decodeAll(d, p.GetNodeStates(), func(d *decoder, s pb.NodeStateProto) yarn.NodeState {
				return enum(d, "nodeStates", &s, yarn.NodeNew, yarn.NodeShutdown)
			})
		}),
	message(
		func(e *encoder, v []yarn.NodeReport) *pb.GetClusterNodesResponseProto {
			return &pb.GetClusterNodesResponseProto{NodeReports: encodeAll(e, v, (*encoder).nodeReport)}
		},
		func(d *decoder, p *pb.GetClusterNodesResponseProto) []yarn.NodeReport {
			return decodeAll(d, p.GetNodeReports(), (*decoder).nodeReport)
		}))

// Queue reports on a queue, or gives nil if there is none.
var Queue = method("getQueueInfo",
	message((*encoder).queueQuery, (*decoder).queueQuery),
	message(
		func(e *encoder, v *yarn.QueueReport) *pb.GetQueueInfoResponseProto {
			return &pb.GetQueueInfoResponseProto{QueueInfo: e.queueReport(v)}
		},
		func(d *decoder, p *pb.GetQueueInfoResponseProto) *yarn.QueueReport {
			if p.GetQueueInfo() == nil {
				return nil
			}
			return new(d.queueReport(p.GetQueueInfo()))
		}))

// QueueRights lists what the caller may do in each queue.
var QueueRights = method("getQueueUserAcls",
	nothing,
	message(
		func(e *encoder, v []yarn.QueueUserACLInfo) *pb.GetQueueUserAclsInfoResponseProto {
			return &pb.GetQueueUserAclsInfoResponseProto{QueueUserAcls: encodeAll(e, v, (*encoder).queueRights)}
		},
		func(d *decoder, p *pb.GetQueueUserAclsInfoResponseProto) []yarn.QueueUserACLInfo {
			return decodeAll(d, p.GetQueueUserAcls(), (*decoder).queueRights)
		}))

// ResourceTypes lists the cluster's dimensions.
var ResourceTypes = method("getResourceTypeInfo",
	nothing,
	message(
		func(_ *encoder, v yarn.ResourceTypes) *pb.GetAllResourceTypeInfoResponseProto {
			return &pb.GetAllResourceTypeInfoResponseProto{ResourceTypeInfo: encodeResourceTypes(v)}
		},
		func(_ *decoder, p *pb.GetAllResourceTypeInfoResponseProto) yarn.ResourceTypes {
			return resourceTypes(p.GetResourceTypeInfo())
		}))
