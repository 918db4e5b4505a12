package space

// macOS shows neither a process's files nor its writes without cgo.

func openFiles(int) []openFile { return nil }

func bytesWritten([]int) int64 { return 0 }
