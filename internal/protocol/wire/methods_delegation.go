package wire

import (
	"math"
	"time"

	"heddle/internal/pb/ipcpb"
	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

// GetDelegationToken takes the name of the renewer, which may be empty.
var GetDelegationToken = method("getDelegationToken",
	message(
		func(_ *encoder, v string) *pb.GetDelegationTokenRequestProto {
			return &pb.GetDelegationTokenRequestProto{Renewer: &v}
		},
		func(d *decoder, p *pb.GetDelegationTokenRequestProto) string {
			return d.text("renewer", p.GetRenewer(), maxUser)
		}),
	message(
		func(e *encoder, v yarn.Token) *pb.GetDelegationTokenResponseProto {
			return &pb.GetDelegationTokenResponseProto{Token: e.token(&v)}
		},
		func(d *decoder, p *pb.GetDelegationTokenResponseProto) yarn.Token {
			return d.requiredToken(p.GetToken())
		}))

// RenewDelegationToken gives the token's new expiry.
var RenewDelegationToken = method("renewDelegationToken",
	message(
		func(e *encoder, v yarn.Token) *pb.RenewDelegationTokenRequestProto {
			return &pb.RenewDelegationTokenRequestProto{Token: e.token(&v)}
		},
		func(d *decoder, p *pb.RenewDelegationTokenRequestProto) yarn.Token {
			return d.requiredToken(p.GetToken())
		}),
	message(
		func(_ *encoder, v time.Time) *pb.RenewDelegationTokenResponseProto {
			return &pb.RenewDelegationTokenResponseProto{NewExpiryTime: new(uint64(yarn.EpochMillis(v)))}
		},
		func(_ *decoder, p *pb.RenewDelegationTokenResponseProto) time.Time {
			return yarn.FromEpochMillis(int64(min(p.GetNewExpiryTime(), math.MaxInt64)))
		}))

// CancelDelegationToken ends a token.
var CancelDelegationToken = method("cancelDelegationToken",
	message(
		func(e *encoder, v yarn.Token) *pb.CancelDelegationTokenRequestProto {
			return &pb.CancelDelegationTokenRequestProto{Token: e.token(&v)}
		},
		func(d *decoder, p *pb.CancelDelegationTokenRequestProto) yarn.Token {
			return d.requiredToken(p.GetToken())
		}),
	nothing)

func (d *decoder) requiredToken(p *ipcpb.TokenProto) yarn.Token {
	d.need("token", len(p.GetIdentifier()) > 0)
	return token(p)
}
