package wire

import pb "heddle/internal/pb/yarnpb"

// The methods of ResourceManagerAdministrationProtocol that reread a part of the configuration.
var (
	RefreshQueues     = method("refreshQueues", nothing, nothing)
	RefreshAdminACLs  = method("refreshAdminAcls", nothing, nothing)
	RefreshGroups     = method("refreshUserToGroupsMappings", nothing, nothing)
	RefreshProxyUsers = method("refreshSuperUserGroupsConfiguration", nothing, nothing)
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
