// Package logs does log aggregation: it moves applications' logs from a node to the cluster's file system, the store, where
// `yarn logs` reads them. Hadoop: LogAggregationService and AppLogAggregatorImpl.
//
// A node makes one [Aggregator], and tells it when containers start and end and when applications finish. Each application
// has a goroutine, which runs a cycle when the application finishes, at each interval if its logs roll, and again with
// back-off after a failure. Every cycle is the same:
//
//  1. Scan. Find what has been added to the rolled logs of live containers, and to all logs of ended ones.
//  2. Upload. Write those bytes to one new file in the store.
//  3. Free. Delete the folders of ended containers, and release the disk space of live ones' uploaded bytes.
//
// # Logs, files and extents
//
// A file is followed by its inode, so renaming it changes nothing. A log is all that has been written to the files that were
// first seen under one name: when log4j renames app.log to app.log.1 and begins a new app.log, the log app.log goes on. So a
// log only grows, and an offset in it keeps its meaning on the node and in the store. An extent says which file has a range of a log.
//
// # Invariants
//
//   - A byte is freed only when a published file has it, unless the application's patterns or policy leave it out, or
//     yarn.log-aggregation.retain-seconds has passed.
//   - The name and contents of an upload are saved before it begins. After a crash or an error, whether the store has that name
//     decides whether it happened. So nothing is repeated or skipped.
//   - A live container's file is deleted only after it has been renamed, and nobody has it open for writing.
//
// What a later run of the node needs is in a record beside the logs, and not in the journal, because logs outlive a node that
// has no recovery.
//
// # Locks
//
// Aggregator.mu is never held during I/O, so the node may call the Aggregator under its own lock where a method says so.
// application.mu is held during I/O on local disks, and never during I/O on the store. It is taken first.
package logs
