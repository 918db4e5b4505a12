// Package ipcpb holds the messages of Hadoop RPC itself: headers, SASL and tokens. It knows nothing of YARN.
package ipcpb
