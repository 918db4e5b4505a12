// Package listen opens the daemons' ports, and decides who may use them.
//
// It parses addresses as Hadoop does (ReadAddress), and refuses a start that would expose a port without
// authentication to a network that nobody has named (Access.CheckExposure). Access.Restrict admits only the daemon's own
// Unix user, root and the trusted networks, and Bound limits a port's connections. ServeHTTP runs a web port with both,
// and with Hadoop's HTTP filters. The rules are in docs/security.md and docs/limits.md.
package listen
