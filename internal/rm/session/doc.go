// Package session holds what the ResourceManager remembers of each NodeManager and each ApplicationMaster (AM) between
// their calls: the responseId, the last response, and when the caller was last heard. It is kept outside the core, so a
// repeated call, or a heartbeat that says nothing new, never enters the event loop.
//
// # The responseId
//
// Heartbeats and allocate calls follow one rule. A request carries the id of the last response that its sender received.
//
//	the request's id is           meaning                            answer
//	that of the last response     the last response has arrived      a new response, with the next id
//	one behind                    the last response was lost         the last response again
//	anything else                 the two sides are out of step      a node is told to resync; an AM gets an error
//
// A response has to be replayed because the core has already acted on it: it has recorded the containers as acquired, and
// may not ask the node again to clean one up, since an unchanged heartbeat never reaches it.
//
// # Time and locks
//
// The package has no clock and does no I/O: time is an argument, whatever the core must hear is a return value, and it starts no goroutine.
// The daemon and the seeded simulation (sim/chaos) drive this same code. A time here is a time.Duration on the caller's
// liveness clock.
//
// It is also safe for concurrent use, with two kinds of lock:
//
//   - Each [Node] and [AM] is a sync.Locker. Its caller holds that lock for a whole call, even while it waits for the core.
//     So the core hears of one node in order, and a repeated allocate call waits for the response that it is to get again.
//   - The locks of the tables, and of a node's pending response, are private and never held while waiting. The event loop
//     takes only these, in [Nodes.Deliver] and [AMs.Apply], so a caller that waits for the loop can never block it.
package session
