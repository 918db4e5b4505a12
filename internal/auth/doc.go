// Package auth makes and checks YARN's tokens, which it needs even with security off.
//
// A token is an identifier in the clear, and a password that is the identifier's HMAC under a master key. The
// ResourceManager keeps a Ring of keys for each of the three kinds: one lets an attempt call the ResourceManager, one
// lets it call a node, and one lets it start a container there. Nodes are given the keys of the last two, and hold
// them in NodeKeys. Credentials is the file in which tokens reach a container.
//
// The checks here end at "we signed this". Whether the attempt still lives, the token has expired or the node is the
// right one is for the daemon to say.
package auth
