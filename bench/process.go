package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// clockTick is the unit of /proc/PID/stat, which is the same on every Linux.
const clockTick = 10 * time.Millisecond

// cpuTime is what a process has used so far, in all of its threads and in the kernel.
func cpuTime(pid int) (time.Duration, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	text := string(stat)
	fields := strings.Fields(text[strings.LastIndexByte(text, ')')+1:]) // the program's name may hold spaces
	var user, system time.Duration
	_, err = fmt.Sscan(fields[11]+" "+fields[12], &user, &system)
	return (user + system) * clockTick, err
}

// The lines of /proc/PID/status that count resident memory.
const (
	residentNow  = "VmRSS:"
	residentPeak = "VmHWM:"
	residentAnon = "RssAnon:" // without the pages of files, which processes share and the kernel can drop
)

func memoryMiB(pid int, label string) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, rest, found := strings.Cut(string(status), label)
	if !found {
		return 0, fmt.Errorf("process %d has ended", pid)
	}
	kib, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	return kib / 1024, err
}

func openFiles(pid int) (int, error) {
	entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	return len(entries), err
}

func hasChildren(pid int) bool {
	all, _ := filepath.Glob("/proc/[0-9]*/status") // fails only on a bad pattern
	return slices.ContainsFunc(all, func(file string) bool {
		status, _ := os.ReadFile(file) // it may have ended since
		return strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", pid))
	})
}
