// Package chaos runs a whole cluster in virtual time, and breaks it at random. It is all tests.
//
// The core (rm/core) and the sessions of nodes and AMs (rm/session) are the daemon's own code. NodeManagers, AMs, clients,
// the network, the store and the event loop are models.
//
// A seed picks a policy, a mode, some nodes and some jobs. For a while nodes and AMs die, hang and return, messages
// are lost or repeated, writes are slow or refused, and the ResourceManager crashes. Every turn of the core is audited.
// Then the faults stop, and all work must finish and leave nothing behind. Some jobs are gangs, which must
// never be split, and some have time limits. In a third of the seeds gangs then meet an endless stream of other jobs: each
// must start, and by the time that it was promised. At the end, the stored usage must agree with the containers' lives.
//
//	go test ./internal/sim/chaos                            a few hundred seeds
//	go test ./internal/sim/chaos -seeds 10000               a long run
//	go test ./internal/sim/chaos -run Seeds -seed 42 -v     one seed, with its trace
//	go test ./internal/sim/chaos -run Planted -planted -v   plant bugs, and see each caught
package chaos
