// Package yarnpb holds the messages of YARN's five services and of HAServiceProtocol, and the identifiers inside tokens.
package yarnpb
