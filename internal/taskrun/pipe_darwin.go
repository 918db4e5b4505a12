package taskrun

import "os"

// unreadBytes is how much a pipe holds, or 0 if the system does not tell. On macOS, FIONREAD works only at the reading end.
func unreadBytes(pipe *os.File) int64 {
	info, err := pipe.Stat()
	if err != nil {
		return 0
	}
	return info.Size()
}
