package launch

const awaitsExitWithoutReaping = false

// awaitExit returns at once, and the caller blocks a thread in wait: on macOS, threads do not count against the limit
// on processes.
func awaitExit(int) {}
