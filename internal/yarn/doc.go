// Package yarn is the vocabulary that every other package shares: ids, sizes, asks, reports and refusals.
//
// Everything here is a plain value with no protobuf in it. Enumerations carry Hadoop's wire numbers, so package wire
// converts them with a cast. A zero time.Time stands for "not yet".
package yarn
