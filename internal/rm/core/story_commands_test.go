package core_test

import (
	"slices"
	"strings"

	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

func (s *story) do(c command) {
	switch c.verb {
	case "cluster", "restart":
		s.start(c, c.verb == "restart")
	case "hold":
		s.held = true
	case "flush": // and go on holding, with once=yes
		s.held = c.has("once")
		s.flush(containerID(c.text("refuse", "")).Attempt.App)
	case "wait": // takes every turn that the core asks for
		end := s.now.Add(c.duration(c.words[0]))
		for s.wake.Before(end) {
			s.now = s.wake
			s.turn()
		}
		s.now = end
	case "freeze": // takes no turn
		s.now = s.now.Add(c.duration(c.words[0]))
	case "save-usage":
		s.tell(core.SaveUsage{})
	case "labels":
		s.call(c, core.ChangeLabels{LabelChange: labelChange(c)})
	case "refresh":
		s.call(c, core.Reconfigure{Queues: s.queues(c, sched.Settings{MinSize: yarn.Size(1024, 1), MaxSize: yarn.Size(8192, 4)})})
	default:
		if !s.asClient(c) && !s.asAM(c) && !s.asNode(c) {
			s.t.Fatalf("unknown command %q", c.verb)
		}
	}
}

// labelChange reads add=, nonexclusive=, remove= and replace=HOST[:PORT]/LABEL.
func labelChange(c command) yarn.LabelChange {
	change := yarn.LabelChange{Remove: c.list("remove", ""), OnlyKnown: c.has("known")}
	for _, key := range []string{"add", "nonexclusive"} {
		for _, name := range c.list(key, "") {
			change.Add = append(change.Add, yarn.Label{Name: name, Exclusive: key == "add"})
		}
	}
	for _, given := range c.list("replace", "") {
		node, label, _ := strings.Cut(given, "/")
		id := yarn.NodeID{Host: node}
		if host, own := strings.CutSuffix(node, ":1"); own {
			id = yarn.NodeID{Host: host, Port: 1}
		}
		change.Replace = append(change.Replace, yarn.NodeLabel{Node: id, Label: label})
	}
	return change
}

func (s *story) asClient(c command) bool {
	switch c.verb {
	case "submit":
		s.call(c, core.Submit{Submission: submission(c), By: c.user()})
	case "kill":
		s.call(c, core.Kill{App: c.app(), By: c.user(), Diagnostics: "Killed by " + c.user().Name + "."})
	case "fail":
		s.call(c, core.FailAttempt{Attempt: c.attempt(), By: c.user()})
	case "move":
		s.call(c, core.Move{App: c.app(), By: c.user(), Queue: c.words[1]})
	case "prioritize":
		s.call(c, core.SetPriority{App: c.app(), By: c.user(), Priority: c.number("to", 0)})
	case "set-expiry":
		s.call(c, core.SetExpiry{App: c.app(), By: c.user(), At: origin.Add(c.duration(c.text("at", "")))})
	case "signal":
		s.call(c, core.Signal{Signal: yarn.ContainerSignal{ID: containerID(c.words[0]), Signal: yarn.SignalThreadDump}, By: c.user()})
	default:
		return false
	}
	return true
}

func submission(c command) *yarn.Submission {
	s := &yarn.Submission{
		ID: c.app(), Queue: c.text("queue", yarn.DefaultQueue), Label: c.text("label", ""), Unmanaged: c.has("unmanaged"),
		MaxAttempts: c.number("attempts", 0), KeepContainers: c.has("keep"), FailureValidity: c.duration(c.text("validity", "0")),
		Lifetime: c.duration(c.text("lifetime", "0")),
	}
	for key, tag := range map[string]string{"gang": yarn.GangTag, "rack": yarn.GangRackTag, "limit": yarn.TimeLimitTag} {
		if c.has(key) {
			s.Tags = append(s.Tags, tag+"="+c.text(key, ""))
		}
	}
	s.AM.ACLs = yarn.AppACLs{View: new(c.text("view", " ")), Modify: new(c.text("modify", " "))}
	if !s.Unmanaged {
		s.AMAsks = []yarn.ResourceRequest{{ResourceName: yarn.Anywhere, Size: c.size(1024), Count: 1}}
	}
	return s
}

func (s *story) asAM(c command) bool {
	switch c.verb {
	case "launched":
		s.tell(core.Launched{Attempt: c.attempt(), Failure: c.text("failure", "")})
	case "register":
		s.call(c, core.Register{Attempt: c.attempt(), Info: yarn.RegisterAMRequest{Host: "am"}})
	case "boot": // the AM's container starts, and it registers
		s.startOnNode(containerID(c.words[0]))
		s.tell(core.Launched{Attempt: c.attempt()})
		s.call(c, core.Register{Attempt: c.attempt(), Info: yarn.RegisterAMRequest{Host: "am"}})
	case "allocate":
		s.call(c, core.Allocate{Attempt: c.attempt(), Request: allocateRequest(c)})
	case "unregister":
		status := yarn.StatusSucceeded
		if c.has("failed") {
			status = yarn.StatusFailed
		}
		s.call(c, core.Unregister{Attempt: c.attempt(), Outcome: yarn.FinishAMRequest{Status: status}})
	case "expire-am":
		s.tell(core.AMExpired{Attempt: c.attempt()})
	default:
		return false
	}
	return true
}

func allocateRequest(c command) *yarn.AllocateRequest {
	r := &yarn.AllocateRequest{}
	if c.has("ask") {
		r.Asks = []yarn.ResourceRequest{{
			Priority: 1, ResourceName: yarn.Anywhere, Size: c.size(1024), Count: c.number("ask", 0), Label: c.text("label", ""),
		}}
		if c.has("gang") {
			r.Asks[0].RequestID = yarn.FirstGangRequestID + int64(c.number("gang", 0))
		}
	}
	for _, id := range c.list("release", "") {
		r.Releases = append(r.Releases, containerID(id))
	}
	for kind, key := range []string{yarn.ResizeIncrease: "grow", yarn.ResizeDecrease: "shrink"} {
		for _, id := range c.list(key, "") {
			r.Resizes = append(r.Resizes, yarn.Resize{
				ID: containerID(id), Version: c.number("version", 0), Kind: yarn.ResizeKind(kind), Size: yarn.Size(int64(c.number("to", 0)), 1),
			})
		}
	}
	return r
}

func (s *story) asNode(c command) bool {
	health := yarn.Health{Healthy: !c.has("unhealthy"), Report: c.text("unhealthy", "")}
	switch c.verb {
	case "register-nm":
		s.registerNM(c, health)
	case "heartbeat":
		s.heartbeat(s.nodes[c.words[0]], health)
	case "start":
		for _, id := range c.words {
			s.startOnNode(containerID(id))
		}
	case "exit":
		id := containerID(c.words[0])
		n := s.nodes[s.granted[id].Node.Host]
		ct := &n.containers[slices.IndexFunc(n.containers, func(ct yarn.NodeContainer) bool { return ct.ID == id })]
		ct.State, ct.ExitStatus = yarn.ContainerComplete, c.number("code", 0)
		s.heartbeat(n, health)
	case "stale":
		s.tell(core.NodeStale{Session: s.nodes[c.words[0]].session})
	case "expire-nm":
		s.tell(core.NodeRemoved{Session: s.nodes[c.words[0]].session, Lost: true})
	case "unregister-nm":
		s.call(c, core.NodeRemoved{Session: s.nodes[c.words[0]].session})
	default:
		return false
	}
	return true
}

// registerNM registers a node with the containers that it has, or with none after empty=yes.
func (s *story) registerNM(c command, health yarn.Health) {
	host := c.words[0]
	if s.nodes[host] == nil || c.has("empty") {
		s.nodes[host] = &node{}
	}
	n := s.nodes[host]
	s.sessions++
	n.session = core.Session{Node: yarn.NodeID{Host: host, Port: 1}, Number: s.sessions}
	r := &yarn.RegisterNodeManagerRequest{
		ID: n.session.Node, Size: yarn.Size(int64(c.number("mb", 4096)), 8), Health: health, Containers: slices.Clone(n.containers),
	}
	if c.has("label") {
		r.Label = new(c.text("label", ""))
	}
	r.Recovery = new(c.has("recovery"))
	registered := core.NodeRegistered{Session: n.session, Registration: r, Rack: yarn.DefaultRack}
	if c.has("excluded") {
		registered.Excluded = &core.Exclusion{Node: r.ID}
	}
	s.call(c, registered)
}

// startOnNode also reports it. After a restart that report is dropped until the node has registered again.
func (s *story) startOnNode(id yarn.ContainerID) {
	ct, granted := s.granted[id]
	if !granted {
		s.t.Fatalf("%s\n%s was never granted", &s.out, name(id))
	}
	n := s.nodes[ct.Node.Host]
	status := yarn.ContainerStatus{ID: id, State: yarn.ContainerRunning, Size: ct.Size}
	n.containers = append(n.containers, yarn.NodeContainer{ContainerStatus: status, RequestID: ct.RequestID, Created: s.now})
	s.heartbeat(n, yarn.Health{Healthy: true})
}

func (s *story) heartbeat(n *node, health yarn.Health) {
	request := &yarn.NodeHeartbeatRequest{Health: health}
	for _, ct := range n.containers {
		request.Containers = append(request.Containers, ct.ContainerStatus)
	}
	s.tell(core.NodeHeartbeat{Session: n.session, Heartbeat: request})
}

// obey drops at once what a node is told to clean up or to remove.
func (s *story) obey(response core.HeartbeatResponsePart) {
	n := s.nodes[response.Session.Node.Host]
	n.containers = slices.DeleteFunc(n.containers, func(ct yarn.NodeContainer) bool {
		return slices.Contains(response.ContainersToCleanup, ct.ID) || slices.Contains(response.ContainersToBeRemovedFromNM, ct.ID)
	})
}
