// Package rpc speaks version 9 of Hadoop's RPC, as server and as client, with SASL DIGEST-MD5 for tokens. It knows
// nothing of YARN.
//
// A connection opens with seven bytes, may then prove a token, says whose it is, and from then on carries calls, which
// are answered in any order. Everything after the opening is a frame: a length, then protobuf messages.
//
// A ResourceManager holds a connection for every node and AM, and most are idle at any moment. So an idle one is
// a parked goroutine with a shallow stack, and no more: it borrows a buffer only while bytes are arriving, hands each
// call to a pooled worker whose stack has already grown, and has no timer, since one sweep finds every stalled peer.
package rpc
