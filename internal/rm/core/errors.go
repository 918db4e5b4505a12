package core

import "heddle/internal/yarn"

// ErrAppUnknown is the answer about an application that is neither live nor stored.
func ErrAppUnknown(id yarn.AppID) error {
	return yarn.ErrAppNotFound.Errorf("Application with id '%v' doesn't exist in RM. Check the id, and that its submission succeeded.", id)
}

// ErrNotLive refuses a change to an application that has ended.
func ErrNotLive(id yarn.AppID) error {
	return yarn.ErrRefused.Errorf("%v cannot be changed, since it is not accepted or running", id)
}

// ErrContainerUnknown is the answer about a container that is not live.
func ErrContainerUnknown(id yarn.ContainerID) error {
	return yarn.ErrContainerNotFound.Errorf("Container with id '%v' doesn't exist in RM.", id)
}

// ErrAttemptGone is the answer to an AM whose attempt has ended. Java AMs shut down on it.
func ErrAttemptGone(id yarn.AttemptID) error {
	return yarn.ErrAttemptNotFound.Errorf("Application attempt %v has ended, or is not known to this ResourceManager", id)
}

// ErrExcluded refuses a node that the host lists rule out.
func ErrExcluded(id yarn.NodeID) error {
	return yarn.ErrRefused.Errorf("Disallowed NodeManager %v: "+
		"the lists in yarn.resourcemanager.nodes.include-path and exclude-path rule its host out", id)
}
