package wire

import (
	"maps"
	"slices"

	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

// ResourceProfiles lists the resource profiles.
var ResourceProfiles = method("getResourceProfiles", nothing,
	message(
		func(e *encoder, v yarn.ResourceProfiles) *pb.GetAllResourceProfilesResponseProto {
			p := e.profiles(v)
			if p == nil { // the field is required
				p = &pb.ResourceProfilesProto{}
			}
			return &pb.GetAllResourceProfilesResponseProto{ResourceProfiles: p}
		},
		func(d *decoder, p *pb.GetAllResourceProfilesResponseProto) yarn.ResourceProfiles {
			return d.profiles(p.GetResourceProfiles())
		}))

// ResourceProfile looks up one resource profile.
var ResourceProfile = method("getResourceProfile",
	message(
		func(_ *encoder, v string) *pb.GetResourceProfileRequestProto {
			return &pb.GetResourceProfileRequestProto{Profile: &v}
		},
		func(d *decoder, p *pb.GetResourceProfileRequestProto) string {
			return d.text("profile", p.GetProfile(), maxName)
		}),
	message(
		func(e *encoder, v yarn.Resource) *pb.GetResourceProfileResponseProto {
			return &pb.GetResourceProfileResponseProto{Resources: e.resource(v)}
		},
		func(d *decoder, p *pb.GetResourceProfileResponseProto) yarn.Resource {
			return d.amount(p.GetResources())
		}))

func (e *encoder) profiles(profiles yarn.ResourceProfiles) *pb.ResourceProfilesProto {
	if len(profiles) == 0 {
		return nil
	}
	p := &pb.ResourceProfilesProto{}
	for _, name := range slices.Sorted(maps.Keys(profiles)) {
		p.ResourceProfilesMap = append(p.ResourceProfilesMap, &pb.ResourceProfileEntry{Name: &name, Resources: e.resource(profiles[name])})
	}
	return p
}

func (d *decoder) profiles(p *pb.ResourceProfilesProto) yarn.ResourceProfiles {
	if len(p.GetResourceProfilesMap()) == 0 {
		return nil
	}
	profiles := yarn.ResourceProfiles{}
	for _, entry := range p.GetResourceProfilesMap() {
		profiles[entry.GetName()] = d.amount(entry.GetResources())
	}
	return profiles
}
