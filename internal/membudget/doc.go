// Package membudget bounds the memory that slow or numerous clients can make a daemon hold. Hadoop has no counterpart.
//
// A Limiter bounds what one port holds while it waits for its peers: requests that have arrived in part, and replies
// that have not been read. A bound that refused new connections would let a few stalled peers shut out everyone else. So
// when a port holds too much, it closes the connections that have gone longest without progress, and a peer that sends
// and reads promptly is not affected.
//
// A Budget admits long reads, such as listings and scrapes, as memory and processors for them become free.
//
// A Rejecter tells refused connections why, and bounds how many it is telling at once.
package membudget
