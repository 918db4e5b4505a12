package core_test

import (
	"fmt"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/conf"
	"heddle/internal/rm/core"
	"heddle/internal/sched/fifo"
	"heddle/internal/yarn"
)

// This is the application of the package's comment. The example plays the client, the store, the NodeManager and the AM.
func Example() {
	settings := core.ParseSettings(conf.FromMap(nil).Reader(), nil)
	settings.RemoveFromNMDelay = 0
	now := time.Unix(1_700_000_000, 0)
	c := core.New(settings, acl.Rules{}, fifo.Config{MinSize: settings.Sched.MinSize}, core.Stored{Cluster: 1}, now)

	var lastWrite uint64
	turn := func(input core.Input) {
		fmt.Printf("%T\n", input)
		effects := c.Turn(now, []core.Event{{Input: input}})
		for _, w := range effects.Writes {
			lastWrite = w.Seq
			fmt.Println("  write", w.Seq)
		}
		printEffects(effects)
	}

	node := core.Session{Node: yarn.NodeID{Host: "n1", Port: 8041}, Number: 1}
	healthy := yarn.Health{Healthy: true}
	heartbeat := func(containers ...yarn.ContainerStatus) core.Input {
		return core.NodeHeartbeat{Session: node, Heartbeat: &yarn.NodeHeartbeatRequest{Health: healthy, Containers: containers}}
	}
	attempt := yarn.AttemptID{App: yarn.AppID{Cluster: 1, Seq: 1}, Number: 1}
	status := func(seq int64, state yarn.ContainerState) yarn.ContainerStatus {
		return yarn.ContainerStatus{ID: yarn.NewContainerID(attempt, 0, seq), State: state}
	}
	const am, task = 1, 2
	oneContainer := []yarn.ResourceRequest{{ResourceName: yarn.Anywhere, Size: yarn.Size(1024, 1), Count: 1}}

	registration := &yarn.RegisterNodeManagerRequest{ID: node.Node, Size: yarn.Size(4096, 4), Health: healthy}
	turn(core.NodeRegistered{Session: node, Registration: registration, Rack: yarn.DefaultRack})

	submission := &yarn.Submission{ID: attempt.App, Queue: yarn.DefaultQueue, AMAsks: oneContainer}
	turn(core.Submit{Submission: submission, By: acl.User{Name: "ann"}})
	turn(core.Written{Seq: lastWrite})
	turn(core.Written{Seq: lastWrite})
	turn(core.Launched{Attempt: attempt})
	turn(core.Register{Attempt: attempt})

	turn(core.Allocate{Attempt: attempt, Request: &yarn.AllocateRequest{Asks: oneContainer}})
	turn(heartbeat(status(am, yarn.ContainerRunning), status(task, yarn.ContainerRunning)))
	turn(heartbeat(status(am, yarn.ContainerRunning), status(task, yarn.ContainerComplete)))
	turn(core.Allocate{Attempt: attempt, Request: &yarn.AllocateRequest{}})
	turn(core.Allocate{Attempt: attempt, Request: &yarn.AllocateRequest{}})

	turn(core.Unregister{Attempt: attempt, Outcome: yarn.FinishAMRequest{Status: yarn.StatusSucceeded}})
	turn(core.Written{Seq: lastWrite})
	turn(heartbeat(status(am, yarn.ContainerComplete)))
	turn(core.Written{Seq: lastWrite})

	// Output:
	// core.NodeRegistered
	//   write 1
	//   reply
	// core.Submit
	//   write 2
	// core.Written
	//   write 3
	//   reply
	// core.Written
	//   the AM may call: true
	//   launch container_1_0001_01_000001 on n1:8041
	// core.Launched
	// core.Register
	//   write 4
	//   reply
	// core.Allocate
	//   reply
	//     allocated: container_1_0001_01_000002
	//     NM token: n1:8041
	// core.NodeHeartbeat
	// core.NodeHeartbeat
	// core.Allocate
	//   reply
	//     completed: container_1_0001_01_000002
	// core.Allocate
	//   containersToBeRemovedFromNM: container_1_0001_01_000002
	//   reply
	// core.Unregister
	//   write 5
	// core.Written
	//   reply
	// core.NodeHeartbeat
	//   write 6
	//   the AM may call: false
	// core.Written
	//   containersToBeRemovedFromNM: container_1_0001_01_000001
	//   applicationsToCleanup: application_1_0001
}

func printEffects(effects *core.Effects) {
	for _, change := range effects.AMChanges {
		fmt.Println("  the AM may call:", change.Open)
	}
	for _, launch := range effects.Launches {
		fmt.Println("  launch", launch.Container.ID, "on", launch.Container.Node)
	}
	for _, response := range effects.HeartbeatResponseParts {
		for _, id := range response.ContainersToBeRemovedFromNM {
			fmt.Println("  containersToBeRemovedFromNM:", id)
		}
		for _, id := range response.ApplicationsToCleanup {
			fmt.Println("  applicationsToCleanup:", id)
		}
	}
	for _, reply := range effects.Replies {
		if reply.Err != nil {
			fmt.Println("  error:", reply.Err)
			continue
		}
		fmt.Println("  reply")
		if response, ok := core.ValueOf[*yarn.AllocateResponse](reply); ok {
			printAllocateResponse(response)
		}
	}
}

func printAllocateResponse(response *yarn.AllocateResponse) {
	for _, container := range response.Allocated {
		fmt.Println("    allocated:", container.ID)
	}
	for _, token := range response.NMTokens {
		fmt.Println("    NM token:", token.Node)
	}
	for _, status := range response.Completed {
		fmt.Println("    completed:", status.ID)
	}
}
