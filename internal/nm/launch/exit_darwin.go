package launch

// awaitExit leaves the waiting to wait: on macOS, threads do not count against the limit on processes.
func awaitExit(int) {}
