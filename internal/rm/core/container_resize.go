package core

import "heddle/internal/yarn"

// resize gives Hadoop's own words as its reasons, since AMs compare them. Hadoop: RMServerUtils.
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
		if done, err := a.core.sched.Resize(&ct.Container, r.Size, r.Kind == yarn.ResizeIncrease); err != nil {
			refuse("RESOURCE_OUTSIDE_ALLOWED_RANGE", ct.version)
		} else if done {
			ct.resized(r.Kind)
		}
	}
}

// resized tells AM and node of a size that the engine has already booked.
func (ct *container) resized(kind yarn.ResizeKind) {
	a := ct.app
	ct.version++
	var held yarn.Resource // not the engine's total, which may have grants that are yet to be entered here
	for other := range a.containers.all() {
		held = held.Add(other.Size)
	}
	a.setAllocated(held)
	if kind == yarn.ResizeIncrease && a.live() { // or a restart would count the new size from before it held
		a.save()
	}
	a.forAM.resized = append(a.forAM.resized, yarn.Resized{Kind: kind, Container: ct.describe()})
	response := ct.node.response()
	response.Resized = append(response.Resized, ct.describe())
}
