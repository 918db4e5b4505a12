package wire

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

const lifetime = pb.ApplicationTimeoutTypeProto_APP_TIMEOUT_LIFETIME

func (e *encoder) submission(s yarn.Submission) *pb.ApplicationSubmissionContextProto {
	p := &pb.ApplicationSubmissionContextProto{
		ApplicationId:                           e.appID(&s.ID),
		ApplicationName:                         unlessZero(s.Name),
		ApplicationType:                         unlessZero(s.Type),
		Queue:                                   unlessZero(s.Queue),
		ApplicationTags:                         s.Tags,
		NodeLabelExpression:                     unlessZero(s.Label),
		UnmanagedAm:                             &s.Unmanaged,
		AmContainerResourceRequest:              encodeAll(e, s.AMAsks, (*encoder).resourceRequest),
		AmContainerSpec:                         encodeLaunch(&s.AM),
		MaxAppAttempts:                          &s.MaxAttempts,
		AttemptFailuresValidityInterval:         unlessZero(s.FailureValidity.Milliseconds()),
		KeepContainersAcrossApplicationAttempts: &s.KeepContainers,
		LogAggregationContext:                   encodeLogAggregation(s.LogAggregation),
	}
	if s.EmptyLabel {
		p.NodeLabelExpression = &s.Label
	}
	if s.KeepTokens {
		p.CancelTokensWhenComplete = new(false)
	}
	if s.HasPriority {
		p.Priority = e.priority(s.Priority)
	}
	if s.Lifetime > 0 {
		seconds := int64((s.Lifetime-1)/time.Second) + 1 // rounded up, as 0 is refused
		p.ApplicationTimeouts = []*pb.ApplicationTimeoutMapProto{{ApplicationTimeoutType: new(lifetime), Timeout: &seconds}}
	}
	return p
}

func (d *decoder) submission(p *pb.ApplicationSubmissionContextProto) yarn.Submission {
	d.need("application_submission_context", p != nil)
	if p.GetReservationId() != nil {
		d.fail("the reservation system is not supported; submit without a reservation_id")
	}
	s := yarn.Submission{
		ID:              d.appID(p.GetApplicationId()),
		Name:            d.text("application_name", p.GetApplicationName(), maxName),
		Type:            fmt.Sprintf("%.*s", maxType, strings.ToValidUTF8(p.GetApplicationType(), "\uFFFD")),
		Queue:           cmp.Or(d.text("queue", p.GetQueue(), maxQueue), yarn.DefaultQueue),
		Tags:            d.tags(p.GetApplicationTags()),
		Priority:        p.GetPriority().GetPriority(),
		HasPriority:     p.GetPriority() != nil,
		Label:           d.label(p.GetNodeLabelExpression()),
		EmptyLabel:      p != nil && p.NodeLabelExpression != nil && strings.TrimSpace(*p.NodeLabelExpression) == "",
		Unmanaged:       p.GetUnmanagedAm(),
		AM:              d.launch("am_container_spec", p.GetAmContainerSpec()),
		MaxAttempts:     max(0, p.GetMaxAppAttempts()), // Hadoop too takes less than 1 for "the cluster's"
		FailureValidity: duration(p.GetAttemptFailuresValidityInterval(), time.Millisecond),
		KeepContainers:  p.GetKeepContainersAcrossApplicationAttempts(),
		Lifetime:        d.lifetime(p.GetApplicationTimeouts()),
		LogAggregation:  d.logAggregation(p.GetLogAggregationContext()),
		KeepTokens:      !p.GetCancelTokensWhenComplete(),
	}
	if !s.Unmanaged {
		s.AMAsks = d.amAsks(p)
		d.need("am_container_spec", p.GetAmContainerSpec() != nil)
	}
	return s
}

// amAsks makes every request ask for the one container that the request for * describes, and puts that request first.
// Hadoop: RMAppManager.validateAndCreateResourceRequest.
func (d *decoder) amAsks(p *pb.ApplicationSubmissionContextProto) []yarn.ResourceRequest {
	defer d.refuseAs(yarn.ErrInvalidResourceRequest)()
	field := "am_container_resource_request capability"
	requests := p.GetAmContainerResourceRequest()
	if len(requests) == 0 {
		field = "the ApplicationMaster's resource"
		requests = []*pb.ResourceRequestProto{{ResourceName: new(yarn.Anywhere), Capability: p.GetResource()}}
	}
	isTotal := func(request *pb.ResourceRequestProto) bool { return request.GetResourceName() == yarn.Anywhere }
	at := slices.IndexFunc(requests, isTotal)
	if at < 0 || slices.ContainsFunc(requests[at+1:], isTotal) {
		d.fail("am_container_resource_request needs exactly one request whose resource_name is *")
		return nil
	}
	total := requests[at]
	size := d.size(field, total.GetCapability())
	requests = slices.Concat(requests[at:at+1], requests[:at], requests[at+1:])
	return decodeAll(d, requests, func(d *decoder, request *pb.ResourceRequestProto) yarn.ResourceRequest {
		a := d.requestLocation(request)
		a.RequestID = total.GetAllocationRequestId()
		a.Size = size
		a.Count = 1
		if request == total {
			a.Label = cmp.Or(a.Label, p.GetNodeLabelExpression())
		}
		return a
	})
}

func (d *decoder) tags(tags []string) []string {
	if len(tags) > maxTags {
		d.fail("there are %d applicationTags; the limit is %d", len(tags), maxTags)
	}
	for _, tag := range tags {
		d.text("a tag in applicationTags", tag, maxTag)
		if strings.ContainsFunc(tag, func(r rune) bool { return r < ' ' || r > '~' }) {
			d.fail("the tag %.100q in applicationTags may hold only printable ASCII", tag)
		}
	}
	return tags
}

func (d *decoder) lifetime(timeouts []*pb.ApplicationTimeoutMapProto) (limit time.Duration) {
	for _, p := range timeouts {
		if p.GetTimeout() <= 0 {
			d.fail("the lifetime in application_timeouts is %d seconds; give 1 or more, or none", p.GetTimeout())
		}
		limit = duration(p.GetTimeout(), time.Second)
	}
	return limit
}

// encodeLogAggregation gives nil for an empty context, and leaves out empty fields: Java reads those as "no pattern".
func encodeLogAggregation(l yarn.LogAggregationContext) *pb.LogAggregationContextProto {
	if l == (yarn.LogAggregationContext{}) {
		return nil
	}
	return &pb.LogAggregationContextProto{
		IncludePattern:                 unlessZero(l.Include),
		ExcludePattern:                 unlessZero(l.Exclude),
		RolledLogsIncludePattern:       unlessZero(l.RolledInclude),
		RolledLogsExcludePattern:       unlessZero(l.RolledExclude),
		LogAggregationPolicyClassName:  unlessZero(l.PolicyClass),
		LogAggregationPolicyParameters: unlessZero(l.PolicyParams),
	}
}

func (d *decoder) logAggregation(p *pb.LogAggregationContextProto) yarn.LogAggregationContext {
	if p == nil {
		return yarn.LogAggregationContext{}
	}
	read := func(s *string) string { return d.text("a field of log_aggregation_context", deref(s), maxPattern) }
	return yarn.LogAggregationContext{
		Include: read(p.IncludePattern), Exclude: read(p.ExcludePattern),
		RolledInclude: read(p.RolledLogsIncludePattern), RolledExclude: read(p.RolledLogsExcludePattern),
		PolicyClass: read(p.LogAggregationPolicyClassName), PolicyParams: read(p.LogAggregationPolicyParameters),
	}
}
