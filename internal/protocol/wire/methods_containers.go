package wire

import (
	"strings"

	"heddle/internal/pb/ipcpb"
	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

// Start asks a node to start containers.
var Start = method("startContainers",
	message(
		func(e *encoder, v []yarn.StartRequest) *pb.StartContainersRequestProto {
			return &pb.StartContainersRequestProto{StartContainerRequest: encodeAll(e, v, (*encoder).startRequest)}
		},
		func(d *decoder, p *pb.StartContainersRequestProto) []yarn.StartRequest {
			return decodeAll(d, p.GetStartContainerRequest(), (*decoder).startRequest)
		}),
	message(
		func(e *encoder, v yarn.StartResult) *pb.StartContainersResponseProto {
			return &pb.StartContainersResponseProto{
				ServicesMetaData:  encodeServiceData(v.ServiceMeta),
				SucceededRequests: encodeAll(e, v.Succeeded, (*encoder).containerID),
				FailedRequests:    encodeAll(e, v.Failed, (*encoder).failure),
			}
		},
		func(d *decoder, p *pb.StartContainersResponseProto) yarn.StartResult {
			return yarn.StartResult{BatchResult: d.batch(p), ServiceMeta: serviceData(p.GetServicesMetaData())}
		}))

// Stop asks a node to stop containers.
var Stop = method("stopContainers",
	message(
		func(e *encoder, v []yarn.ContainerID) *pb.StopContainersRequestProto {
			return &pb.StopContainersRequestProto{ContainerId: encodeAll(e, v, (*encoder).containerID)}
		},
		func(d *decoder, p *pb.StopContainersRequestProto) []yarn.ContainerID {
			return decodeAll(d, p.GetContainerId(), (*decoder).containerID)
		}),
	message(
		func(e *encoder, v yarn.BatchResult) *pb.StopContainersResponseProto {
			return &pb.StopContainersResponseProto{
				SucceededRequests: encodeAll(e, v.Succeeded, (*encoder).containerID),
				FailedRequests:    encodeAll(e, v.Failed, (*encoder).failure),
			}
		},
		func(d *decoder, p *pb.StopContainersResponseProto) yarn.BatchResult {
			return d.batch(p)
		}))

// Update gives a node the tokens of containers that have changed their size.
var Update = method("updateContainer",
	message(
		func(e *encoder, v []yarn.Token) *pb.ContainerUpdateRequestProto {
			return &pb.ContainerUpdateRequestProto{UpdateContainerToken: encodeAll(e, v, (*encoder).token)}
		},
		func(d *decoder, p *pb.ContainerUpdateRequestProto) []yarn.Token {
			return decodeAll(d, p.GetUpdateContainerToken(), func(d *decoder, t *ipcpb.TokenProto) yarn.Token {
				d.need("the identifier of an update_container_token", len(t.GetIdentifier()) > 0)
				return token(t)
			})
		}),
	message(
		func(e *encoder, v yarn.BatchResult) *pb.ContainerUpdateResponseProto {
			return &pb.ContainerUpdateResponseProto{
				SucceededRequests: encodeAll(e, v.Succeeded, (*encoder).containerID),
				FailedRequests:    encodeAll(e, v.Failed, (*encoder).failure),
			}
		},
		func(d *decoder, p *pb.ContainerUpdateResponseProto) yarn.BatchResult {
			return d.batch(p)
		}))

// Increase is Update as the clients of Hadoop 2.8 send it.
var Increase = method("increaseContainersResource",
	message(
		func(e *encoder, v []yarn.Token) *pb.IncreaseContainersResourceRequestProto {
			return &pb.IncreaseContainersResourceRequestProto{IncreaseContainers: encodeAll(e, v, (*encoder).token)}
		},
		func(d *decoder, p *pb.IncreaseContainersResourceRequestProto) []yarn.Token {
			return decodeAll(d, p.GetIncreaseContainers(), func(d *decoder, t *ipcpb.TokenProto) yarn.Token {
				d.need("the identifier of a token in increase_containers", len(t.GetIdentifier()) > 0)
				return token(t)
			})
		}),
	message(
		func(e *encoder, v yarn.BatchResult) *pb.IncreaseContainersResourceResponseProto {
			return &pb.IncreaseContainersResourceResponseProto{
				SucceededRequests: encodeAll(e, v.Succeeded, (*encoder).containerID),
				FailedRequests:    encodeAll(e, v.Failed, (*encoder).failure),
			}
		},
		func(d *decoder, p *pb.IncreaseContainersResourceResponseProto) yarn.BatchResult {
			return d.batch(p)
		}))

// Statuses asks a node how containers are doing.
var Statuses = method("getContainerStatuses",
	message(
		func(e *encoder, v []yarn.ContainerID) *pb.GetContainerStatusesRequestProto {
			return &pb.GetContainerStatusesRequestProto{ContainerId: encodeAll(e, v, (*encoder).containerID)}
		},
		func(d *decoder, p *pb.GetContainerStatusesRequestProto) []yarn.ContainerID {
			return decodeAll(d, p.GetContainerId(), (*decoder).containerID)
		}),
	message(
		func(e *encoder, v yarn.StatusResult) *pb.GetContainerStatusesResponseProto {
			p := &pb.GetContainerStatusesResponseProto{
				Status:         encodeAll(e, v.Statuses, (*encoder).status),
				FailedRequests: encodeAll(e, v.Failed, (*encoder).failure),
			}
			for i, status := range p.Status {
				if address, known := v.Addresses[v.Statuses[i].ID]; known {
					status.ContainerAttributes = append(status.ContainerAttributes,
						&pb.StringStringMapProto{Key: new(ipsKey), Value: new(strings.Join(address.IPs, ","))},
						&pb.StringStringMapProto{Key: new(hostKey), Value: &address.Host})
				}
			}
			return p
		},
		func(d *decoder, p *pb.GetContainerStatusesResponseProto) yarn.StatusResult {
			v := yarn.StatusResult{
				Statuses:  decodeAll(d, p.GetStatus(), (*decoder).status),
				Failed:    decodeAll(d, p.GetFailedRequests(), (*decoder).failure),
				Addresses: map[yarn.ContainerID]yarn.ContainerAddress{},
			}
			for i, status := range v.Statuses {
				attributes := toMap(p.Status[i].GetContainerAttributes(), (*pb.StringStringMapProto).GetValue)
				if ips := attributes[ipsKey]; ips != "" {
					v.Addresses[status.ID] = yarn.ContainerAddress{IPs: strings.Split(ips, ","), Host: attributes[hostKey]}
				}
			}
			return v
		}))

// The attributes of a container's status that hold its address. Hadoop: ContainerStatusPBImpl.
const (
	ipsKey  = "IPS"
	hostKey = "HOST"
)

func (e *encoder) startRequest(r *yarn.StartRequest) *pb.StartContainerRequestProto {
	return &pb.StartContainerRequestProto{ContainerLaunchContext: encodeLaunch(&r.Launch), ContainerToken: e.token(&r.Token)}
}

func (d *decoder) startRequest(p *pb.StartContainerRequestProto) yarn.StartRequest {
	d.need("container_token", len(p.GetContainerToken().GetIdentifier()) > 0)
	d.need("container_launch_context", p.GetContainerLaunchContext() != nil)
	return yarn.StartRequest{
		Launch: d.launch("container_launch_context", p.GetContainerLaunchContext()),
		Token:  token(p.GetContainerToken()),
	}
}

type batchResponse interface {
	GetSucceededRequests() []*pb.ContainerIdProto
	GetFailedRequests() []*pb.ContainerExceptionMapProto
}

func (d *decoder) batch(p batchResponse) yarn.BatchResult {
	return yarn.BatchResult{
		Succeeded: decodeAll(d, p.GetSucceededRequests(), (*decoder).containerID),
		Failed:    decodeAll(d, p.GetFailedRequests(), (*decoder).failure),
	}
}
