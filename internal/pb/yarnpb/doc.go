// Package yarnpb holds the messages of YARN's five services, and the identifiers inside its tokens.
package yarnpb
