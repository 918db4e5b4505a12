package core

import "heddle/internal/yarn"

// resize handles an UpdateContainerRequest. A decrease is done at once, and an increase may have to wait for a grant.
// The reasons for a refusal are Hadoop's own words, since AMs compare them.
// Hadoop: RMServerUtils.validateAndSplitUpdateResourceRequests.
func (a *app) resize(r yarn.Resize) {
	refuse := func(reason string, version int32) {
		a.forAM.resizeErrors = append(a.forAM.resizeErrors, yarn.ResizeError{Request: r, Reason: reason, CurrentVersion: version})
	}
	switch ct := a.containers.get(r.ID); {
	case ct == nil || ct.state == containerAllocated:
		refuse("INVALID_CONTAINER_ID", -1)
	case ct.version != r.Version:
		refuse("INCORRECT_CONTAINER_VERSION_ERROR", ct.version)
	default:
		done, err := a.core.sched.Resize(&ct.Container, r.Size, r.Kind == yarn.ResizeIncrease)
		if err != nil {
			refuse("RESOURCE_OUTSIDE_ALLOWED_RANGE", ct.version)
		} else if done {
			ct.resized(r.Kind)
		}
	}
}

// resized tells the AM and the node of a new size, which the scheduler has already counted.
func (ct *container) resized(kind yarn.ResizeKind) {
	a := ct.app
	ct.version++
	var allocated yarn.Resource // not the scheduler's total, which may include grants that addGrants has yet to reach
	for other := range a.containers.all() {
		allocated = allocated.Add(other.Size)
	}
	a.setAllocated(allocated)
	if kind == yarn.ResizeIncrease && a.live() { // or a restart would count the new size from before the increase
		a.save()
	}
	a.forAM.resized = append(a.forAM.resized, yarn.Resized{Kind: kind, Container: ct.describe()})
	response := ct.node.response()
	response.Resized = append(response.Resized, ct.describe())
}
