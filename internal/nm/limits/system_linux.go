package limits

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"time"
)

// tick is the unit of CPU time in /proc, on every architecture that Go supports.
const tick = 10 * time.Millisecond

func procFile(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// sumFields adds up the numbers at some positions, of which the last is the highest.
func sumFields(fields []string, positions ...int) (sum int64) {
	if len(fields) <= positions[len(positions)-1] {
		return 0
	}
	for _, i := range positions {
		n, _ := strconv.ParseInt(fields[i], 10, 64)
		sum += n
	}
	return sum
}

// readKB reads the "Name: N kB" lines of a file, as bytes. It is empty if the file cannot be read.
func readKB(path string) map[string]int64 {
	text, _ := os.ReadFile(path)
	amounts := map[string]int64{}
	for line := range strings.Lines(string(text)) {
		if rest, isAmount := strings.CutSuffix(line, " kB\n"); isAmount {
			name, number, _ := strings.Cut(rest, ":")
			kb, _ := strconv.ParseInt(strings.TrimSpace(number), 10, 64)
			amounts[name] = kb << 10
		}
	}
	return amounts
}

func readProcess(pid int) (p process, alive bool) {
	const flags, user, system, childUser, childSystem = 6, 11, 12, 13, 14 // among the fields after the name
	const forkedWithoutExec = 0x40
	stat, _ := os.ReadFile(procFile(pid, "stat"))
	open := bytes.IndexByte(stat, '(')
	shut := bytes.LastIndexByte(stat, ')')
	if open < 0 || shut < open {
		return p, false
	}
	fields := strings.Fields(string(stat[shut+1:]))
	status := readKB(procFile(pid, "status")) // after the flags, so that an exec between them cannot mislead
	return process{
		pid: pid, name: string(stat[open+1 : shut]),
		memory: status["RssAnon"] + status["RssShmem"], virtual: status["VmSize"],
		cpu:    time.Duration(sumFields(fields, user, system, childUser, childSystem)) * tick,
		forked: sumFields(fields, flags)&forkedWithoutExec != 0,
	}, true
}

// proportionalMemory is a process's proportional set size (PSS), in which each page is divided among the processes that
// map it. It is costly, because the kernel walks the page tables for it.
func proportionalMemory(p process) int64 {
	rollup := readKB(procFile(p.pid, "smaps_rollup"))
	if anonymous, found := rollup["Pss_Anon"]; found {
		return anonymous + rollup["Pss_Shmem"]
	}
	if all, found := rollup["Pss"]; found { // before Linux 5.3
		return all
	}
	return p.memory
}

func readMachine() (memory, swap int64, busy time.Duration) {
	const user, nice, system, interrupts, softInterrupts = 1, 2, 3, 6, 7
	info := readKB("/proc/meminfo")
	stat, _ := os.ReadFile("/proc/stat")
	total, _, _ := bytes.Cut(stat, []byte("\n"))
	ticks := sumFields(strings.Fields(string(total)), user, nice, system, interrupts, softInterrupts)
	return info["MemTotal"] - info["MemAvailable"], info["SwapTotal"] - info["SwapFree"], time.Duration(ticks) * tick
}
