// Package yarn holds YARN's records as plain Go values: ids, resources, requests, responses, reports and errors. Every
// other package uses them. The comment of each type names its counterpart in Hadoop, most often a class of
// org.apache.hadoop.yarn.api.records, so a search for that class's name leads here.
//
// There is no protobuf in this package. Package wire converts to and from it, and because enumerations carry Hadoop's
// wire numbers, it converts those with a cast. A zero time.Time stands for "not yet".
//
// time.go and text.go have the few functions on times and texts that the daemons, the scheduler and the commands share.
package yarn
