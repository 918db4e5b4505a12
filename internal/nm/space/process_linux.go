package space

import (
	"os"
	"strconv"
	"strings"
)

// openFiles lists the regular files that a process has open. It leaves out what it cannot read.
func openFiles(pid int) (files []openFile) {
	dir := "/proc/" + strconv.Itoa(pid) + "/fd/"
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path, err := os.Readlink(dir + entry.Name())
		if err != nil || !strings.HasPrefix(path, "/") { // a socket or a pipe
			continue
		}
		link, linkErr := entry.Info()
		info, err := os.Stat(dir + entry.Name())
		if linkErr == nil && err == nil && info.Mode().IsRegular() {
			files = append(files, openFile{path: path, info: info, writable: link.Mode()&0o200 != 0}) // the link has the descriptor's mode
		}
	}
	return files
}

// bytesWritten is what some processes have written, including the children that they have waited for.
func bytesWritten(pids []int) (total int64) {
	for _, pid := range pids {
		text, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/io")
		_, rest, _ := strings.Cut(string(text), "wchar: ")
		number, _, _ := strings.Cut(rest, "\n")
		written, _ := strconv.ParseInt(number, 10, 64)
		total += written
	}
	return total
}
