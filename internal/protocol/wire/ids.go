package wire

import (
	"math"
	"strings"
	"unicode"

	"heddle/internal/pb/ipcpb"
	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

func (*encoder) appID(id *yarn.AppID) *pb.ApplicationIdProto {
	return &pb.ApplicationIdProto{Id: &id.Seq, ClusterTimestamp: &id.Cluster}
}

func (d *decoder) appID(p *pb.ApplicationIdProto) yarn.AppID {
	d.need("application_id", p != nil)
	d.inRange("application_id.id", int64(p.GetId()), 0, math.MaxInt32)
	d.inRange("application_id.cluster_timestamp", p.GetClusterTimestamp(), 0, math.MaxInt64)
	return yarn.AppID{Cluster: p.GetClusterTimestamp(), Seq: p.GetId()}
}

func (e *encoder) attemptID(id yarn.AttemptID) *pb.ApplicationAttemptIdProto {
	return e.attempts.get(id, func(id yarn.AttemptID) *pb.ApplicationAttemptIdProto {
		return &pb.ApplicationAttemptIdProto{ApplicationId: e.appID(&id.App), AttemptId: &id.Number}
	})
}

func (d *decoder) attemptID(p *pb.ApplicationAttemptIdProto) yarn.AttemptID {
	d.need("application_attempt_id", p != nil)
	d.inRange("application_attempt_id.attemptId", int64(p.GetAttemptId()), 0, math.MaxInt32)
	return yarn.AttemptID{App: d.appID(p.GetApplicationId()), Number: p.GetAttemptId()}
}

func (e *encoder) containerID(id *yarn.ContainerID) *pb.ContainerIdProto {
	p := e.containerIDs.next()
	p.AppAttemptId = e.attemptID(id.Attempt)
	p.Id = &id.ID
	return p
}

func (d *decoder) containerID(p *pb.ContainerIdProto) yarn.ContainerID {
	d.need("container_id", p != nil)
	d.inRange("container_id.id", p.GetId(), 0, math.MaxInt64)
	return yarn.ContainerID{Attempt: d.attemptID(p.GetAppAttemptId()), ID: p.GetId()}
}

func (e *encoder) nodeID(id *yarn.NodeID) *pb.NodeIdProto {
	p := e.nodeIDs.next()
	p.Host = &id.Host
	p.Port = &id.Port
	return p
}

// reportedNodeID reads an id from a ResourceManager, without checks. Hadoop's gives port -1 or -2 to a listed node that
// never registered.
func reportedNodeID(p *pb.NodeIdProto) yarn.NodeID {
	return yarn.NodeID{Host: p.GetHost(), Port: p.GetPort()}
}

// nodeID reads the name that a node gives itself, which others will dial, print and put in links.
func (d *decoder) nodeID(p *pb.NodeIdProto) yarn.NodeID {
	d.need("node_id", p != nil)
	return d.checkNodeID(reportedNodeID(p))
}

func (d *decoder) checkNodeID(id yarn.NodeID) yarn.NodeID {
	if strings.ContainsFunc(d.name("node_id.host", id.Host, maxHost), notInHost) {
		d.fail("node_id.host %.80q is not a host name or an address", id.Host)
	}
	d.inRange("node_id.port", int64(id.Port), 0, math.MaxUint16)
	return id
}

func notInHost(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(".-_:[]%", r)
}

// token leaves out a zero token.
func (e *encoder) token(t *yarn.Token) *ipcpb.TokenProto {
	if t.IsZero() {
		return nil
	}
	p := e.tokens.next()
	p.Identifier = t.Identifier
	p.Password = present(t.Password)
	p.Kind = &t.Kind
	p.Service = &t.Service
	return p
}

func token(p *ipcpb.TokenProto) yarn.Token {
	return yarn.Token{Identifier: p.GetIdentifier(), Password: p.GetPassword(), Kind: p.GetKind(), Service: p.GetService()}
}
