package workload

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"heddle/internal/yarn"
)

// longestLog bounds the time from a log's first submission to its last.
const longestLog = 50 * 365 * 24 * time.Hour

// A Log says how the jobs of a log in the Standard Workload Format are played. Each is a gang of one container for
// each processor, with no AM, and its estimate is its time limit.
type Log struct {
	File    string
	Skipped int // jobs that cannot be played

	line      int
	processor *Size
	label     string
	queue     string           // for the jobs whose queue is not in queues
	queues    map[int64]string // by the log's number
}

func (p *parser) log(v value) *Log {
	s := v.section("file", "memory", "vcores", "resources", "label", "queue", "queues")
	log := &Log{
		File: s.required("file", "kth-sp2.swf.gz").text(""), line: s.line, processor: readSize(s), label: p.label(s, ""),
		queue: s.get("queue").text(yarn.DefaultQueue), queues: map[int64]string{},
	}
	for _, entry := range s.get("queues").entries("each number of the log's column 15 and its queue, as in {1: batch, 2: debug}") {
		number, err := strconv.ParseInt(entry.key, 10, 64)
		if err != nil {
			entry.fail("write the number first, as in {1: batch}", "this is not the number of a queue in a log")
		}
		log.queues[number] = entry.text("")
	}
	return log
}

// addLog cleans a log, and adds its jobs. If the workload has no nodes, it gets one for each of the log's processors.
func (w *Workload) addLog(l *swfLog) error {
	processors, line, err := l.machineSize()
	if err != nil {
		return err
	}
	usable := slices.DeleteFunc(slices.Clone(l.records), func(r record) bool {
		return r.submit < 0 || r.run <= 0 || r.processors <= 0 || processors > 0 && r.processors > processors
	})
	w.Log.Skipped = len(l.records) - len(usable)
	switch {
	case len(usable) == 0:
		return l.errorf(max(l.lastLine, 1), "a job needs a submission time, a run time, and processors within MaxProcs",
			"the log has no job that can be played (others: %d)", w.Log.Skipped)
	case len(w.Nodes) > 0:
	case processors == 0:
		return l.errorf(1, "add a line such as \"; MaxProcs: 128\"", "the log does not give the machine's size")
	case processors > maxNodes:
		return l.errorf(line, "name the log in a workload file that has nodes", "%d processors would make more than %d nodes",
			processors, maxNodes)
	default:
		for i := range processors {
			w.Nodes = append(w.Nodes, Node{Host: fmt.Sprint("processor-", i+1), Rack: yarn.DefaultRack, Size: w.Log.processor})
		}
	}
	first := slices.MinFunc(usable, func(a, b record) int { return cmp.Compare(a.submit, b.submit) })
	cutOff := 0
	for _, r := range usable {
		switch {
		case r.submit-first.submit > longestLog:
			return l.errorf(r.line, "give submission times in seconds", "this job comes over 50 years after that of line %d", first.line)
		case min(r.run, r.estimate) > yarn.MaxTimeLimit:
			return l.errorf(r.line, "give run times in seconds", "this job runs for over 10 years")
		case r.processors > maxTasks:
			return l.errorf(r.line, "correct columns 5 and 8", "this job has more than %d processors", maxTasks)
		case r.run > r.estimate:
			cutOff++
		}
		w.Jobs = append(w.Jobs, w.Log.job(r, first.submit))
	}
	w.Notes = append(w.Notes, l.notes(w.Log.Skipped, cutOff)...)
	return nil
}

func (log *Log) job(r record, origin time.Duration) *Job {
	j := &Job{
		Log: log, Line: r.line, Name: strconv.FormatInt(r.number, 10), Queue: cmp.Or(log.queues[r.queue], log.queue), User: "user",
		Label: log.label, TimeLimit: min(r.estimate, yarn.MaxTimeLimit), AM: AM{None: true}, at: []time.Duration{r.submit - origin},
		Stages: []*Stage{{
			Line: r.line, Tasks: int(r.processors), Size: log.processor, Label: log.label, Gang: true, Duration: cyclic(min(r.run, r.estimate)),
		}},
	}
	if r.user >= 0 {
		j.User = fmt.Sprint("user", r.user)
	}
	if r.group >= 0 {
		j.Groups = []string{fmt.Sprint("group", r.group)}
	}
	return j
}

// notes repeats the log's credit, which the archive asks for beside any figure, and says what the cleaning has done.
func (l *swfLog) notes(skipped, cutOff int) (notes []string) {
	if site := l.header["installation"].value; site != "" {
		note := "The log is from " + site
		if credit := l.header["acknowledge"].value; credit != "" {
			note += ", with thanks to " + credit
		}
		notes = append(notes, note+".")
	}
	if skipped > 0 {
		notes = append(notes, fmt.Sprintf(
			"Jobs skipped, since they have no submission time, run time or processors, or are wider than the log's machine: %d.", skipped))
	}
	if cutOff > 0 {
		notes = append(notes, fmt.Sprintf("Jobs cut off at their estimates, which count as finished: %d.", cutOff))
	}
	return notes
}
