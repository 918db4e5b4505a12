// Package fifo is Hadoop's FifoScheduler, written as a [sched.Policy]. It is the smallest policy, and so the one to
// read first: fifo.go has its methods, most of which do nothing, and queue_view.go its figures for reports.
//
// There is one queue, root.default, and the oldest application is served first. Only memory is counted. There are no
// ACLs, priorities, user limits, AM limit, delay scheduling, reservations or preemption.
//
// # One grant
//
// A node has 4,096 MB free. Application A asks for two containers of 3,072 MB, and the younger B for two of 1,024 MB.
// The story testdata/worked-example plays this in heartbeat mode.
//
//  1. Place has put both in root.default, and AppAdded has activated them at once.
//  2. The node reports. ContinueHeartbeat says that the smallest container still fits, so the engine offers the node down the
//     tree.
//  3. Rank is the same for all, and the engine gives ties to the older application. A's ask fits, so Offer takes the
//     node.
//  4. The node is offered again with 1,024 MB free. A's second container does not fit, and A cannot reserve, so B gets
//     one.
//  5. ContinueHeartbeat ends the heartbeat, since the node is full.
//
// # Invariants
//
//   - The policy keeps no state that changes, and every application is active from its submission on.
//   - An application's asks are served in order of priority (Rules.InOrder).
//   - Nothing is held back for a large container, so a stream of smaller ones can starve it.
package fifo
