package ui

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"heddle/internal/tasklist"
)

const (
	tasksPerPage = 50
	// These bound what is remembered of the tasks that have not ended. Beyond the first, a row has only its number and state.
	maxOpenBytes = 16 << 20
	maxOpenTasks = 200_000
	// maxTaskNumber is more than that of any task.
	maxTaskNumber = 10_000_000
	// taskListTime is how long one request reads. A list is a user's file of any size, and others wait for its turn to scan.
	taskListTime = 20 * time.Second
)

// retried is a tab beside the states: the tasks that have had more than one try.
const retried tasklist.State = "retried"

// taskOrder is that of the rows, before their numbers.
var taskOrder = []tasklist.State{tasklist.Failed, tasklist.Running, tasklist.Waiting, tasklist.Stopped, tasklist.Succeeded}

// A taskLine is a task's latest line, with the fields that tasklist.Peek reads.
type taskLine struct {
	number, tries int
	state         tasklist.State
	text          []byte
}

// key orders the rows, and names a place between two pages.
func (l taskLine) key() int { return slices.Index(taskOrder, l.state)*maxTaskNumber + l.number }

func (l taskLine) parse() tasklist.Task {
	t, _ := tasklist.Parse(l.text) // a row then has what Peek has read
	t.Number = l.number
	t.State = l.state
	t.Count = l.tries
	return t
}

// A taskTable is a sink that reads a list of tasks in one pass, and keeps one page of it.
type taskTable struct {
	tab    tasklist.State // empty for all
	search string
	past   int  // the key after which the page starts
	ended  bool // the application, so that no task runs

	header  tasklist.Header
	counts  map[tasklist.State]int
	listed  int // tasks with a line, without --then
	found   int // in the tab, by the search
	skipped int // of those, on earlier pages
	rows    []taskLine
	earlier []int // the highest keys of earlier pages
	pruned  bool  // the list has lost its start

	deadline   time.Time
	pastHeader bool
	unfinished []byte
	open       map[int]taskLine
	openBytes  int
}

var errNoTaskList = errors.New(tasklist.LogName + " is not a list of tasks")

func (t *taskTable) read(file logFile) error {
	t.counts = map[tasklist.State]int{}
	t.open = map[int]taskLine{}
	t.deadline = time.Now().Add(taskListTime)
	if err := file.read(0, file.Size, t); err != nil {
		return err
	}
	for _, line := range t.open {
		if t.ended {
			line.state = tasklist.Stopped
		}
		t.add(line)
	}
	return nil
}

func (t *taskTable) begin(offset int64) { t.pruned = offset > 0 }

func (t *taskTable) Write(p []byte) (int, error) {
	if time.Now().After(t.deadline) {
		return 0, fmt.Errorf("%s is too long to read in %v; download it from the ApplicationMaster's page", tasklist.LogName, taskListTime)
	}
	for part := range bytes.Lines(p) {
		t.unfinished = append(t.unfinished, part...)
		if len(t.unfinished) > tasklist.MaxLine {
			return 0, errNoTaskList
		}
		if part[len(part)-1] == '\n' {
			t.take(t.unfinished)
			t.unfinished = t.unfinished[:0]
		}
	}
	return len(p), nil
}

func (t *taskTable) take(text []byte) {
	if !t.pastHeader {
		t.pastHeader = true
		_ = json.Unmarshal(text, &t.header) // it stays zero if the list has lost its start
	}
	task, isTask := tasklist.Peek(text)
	if !isTask || task.Number >= maxTaskNumber {
		return
	}
	line := taskLine{number: task.Number, tries: task.Count, state: task.State, text: text}
	t.openBytes -= len(t.open[line.number].text)
	delete(t.open, line.number)
	switch {
	case line.state.Ended():
		t.add(line)
	case len(t.open) < maxOpenTasks:
		line.text = nil
		if t.openBytes < maxOpenBytes {
			line.text = bytes.Clone(text)
		}
		t.openBytes += len(line.text)
		t.open[line.number] = line
	}
}

// add counts a task's last line, and keeps it if it belongs on the page.
func (t *taskTable) add(line taskLine) {
	t.counts[line.state]++
	if line.tries > 1 {
		t.counts[retried]++
	}
	if line.number <= t.header.Tasks {
		t.listed++
	}
	inTab := t.tab == "" || t.tab == line.state || t.tab == retried && line.tries > 1
	if !inTab || !t.matches(line) {
		return
	}
	t.found++
	key := line.key()
	if key <= t.past {
		t.skipped++
		i, _ := slices.BinarySearch(t.earlier, key)
		t.earlier = slices.Insert(t.earlier, i, key)
		t.earlier = slices.Delete(t.earlier, 0, max(len(t.earlier)-tasksPerPage-1, 0))
		return
	}
	i, _ := slices.BinarySearchFunc(t.rows, key, func(row taskLine, key int) int { return cmp.Compare(row.key(), key) })
	if i < tasksPerPage {
		line.text = bytes.Clone(line.text)
		t.rows = slices.Insert(t.rows, i, line)
		t.rows = t.rows[:min(len(t.rows), tasksPerPage)]
	}
}

// matches looks for the search text in a task's name, input, containers, nodes and errors. A number is not looked for in the
// ids of containers and nodes, which have nearly every number.
func (t *taskTable) matches(line taskLine) bool {
	if t.search == "" || t.search == t.name(line.number) {
		return true
	}
	task := line.parse()
	texts := []string{task.Input}
	if _, err := strconv.Atoi(t.search); err != nil {
		texts = append(texts, task.Tail)
		for _, try := range task.Tries {
			texts = append(texts, try.Container, try.Node, try.Diagnostics, string(try.Outcome))
		}
	}
	return containsFold(t.search, texts...)
}

// name is what `heddle run` calls a task.
func (t *taskTable) name(number int) string {
	switch {
	case t.header.Tasks > 0 && number > t.header.Tasks:
		return "--then"
	case t.header.Gang:
		return "rank " + strconv.Itoa(number-1)
	}
	return strconv.Itoa(number)
}
