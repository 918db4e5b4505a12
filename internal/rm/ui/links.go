package ui

import "heddle/internal/yarn"

// ToApp links to an application's page.
func (v viewer) ToApp(id yarn.AppID) string { return v.To("/cluster/app/" + id.String()) }

// ToContainer links to a container's page.
func (v viewer) ToContainer(id yarn.ContainerID) string {
	return v.To("/cluster/container/" + id.String())
}

// ToNode links to a node's page.
func (v viewer) ToNode(id yarn.NodeID) string { return v.To("/cluster/node/" + id.String()) }

// ToRack links to the nodes of a rack.
func (v viewer) ToRack(rack string) string {
	return v.To("/cluster/nodes", "q", term{"rack", rack}.String())
}

// ToQueue links to a queue, with those beneath it.
func (v viewer) ToQueue(path string) string { return v.To("/cluster/scheduler", "q", path) }

// ToApps links to the applications that have a value in a field of the search.
func (v viewer) ToApps(field, value string) string {
	return v.To("/cluster/apps", "q", term{field, value}.String())
}

// ToWaitingIn links to the applications that wait in a queue, or beneath it.
func (v viewer) ToWaitingIn(path string) string {
	return v.To("/cluster/apps/"+stateWaiting, "q", term{"queue", path}.String())
}

// ToUser links to a user's applications.
func (v viewer) ToUser(name string) string { return v.ToApps("user", name) }

// ToUserIn links to a user's applications in a queue.
func (v viewer) ToUserIn(name, path string) string {
	return v.To("/cluster/apps", "q", term{"user", name}.String()+" "+term{"queue", path}.String())
}

// ToAttempt links to the list of attempts on an application's page.
func (v viewer) ToAttempt(id yarn.AttemptID) string { return v.ToApp(id.App) + "#attempts" }

// toID links to the application, attempt or container that has an id. It gives "" for any other text.
func (v viewer) toID(text string) string {
	if id, err := yarn.ParseAppID(text); err == nil {
		return v.ToApp(id)
	}
	if id, err := yarn.ParseAttemptID(text); err == nil {
		return v.ToAttempt(id)
	}
	if id, err := yarn.ParseContainerID(text); err == nil {
		return v.ToContainer(id)
	}
	return ""
}

func (v viewer) toNodeNamed(text string) string { return v.To("/cluster/node/" + text) }
