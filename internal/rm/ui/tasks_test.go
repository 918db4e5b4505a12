package ui

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"heddle/internal/tasklist"
	"heddle/internal/yarn"
)

var tasksPath = "/cluster/app/" + theContainer.Attempt.App.String() + "/tasks"

// listTasks lists 130 of 140 tasks, which end in reverse. Task 7 has timed out and then failed, and task 9 runs.
func (c *oneContainer) listTasks() {
	c.report.Type = tasklist.ApplicationType
	var list strings.Builder
	out := json.NewEncoder(&list)
	c.check(out.Encode(tasklist.Header{Tasks: 140}))
	for number := 130; number > 0; number-- {
		try := tasklist.Try{Container: yarn.NewContainerID(theContainer.Attempt, 0, int64(1000+number)).String(), Node: "n1:7"}
		task := tasklist.Task{Number: number, State: tasklist.Running, Count: 1, Input: fmt.Sprintf("<in%d>", number), Tries: []tasklist.Try{try}}
		c.check(out.Encode(task))
		task.State = tasklist.Succeeded
		task.Tries[0].Outcome = tasklist.Exited
		if number == 7 {
			task.State = tasklist.Failed
			task.Count = 2
			task.Tail = "\x1b[31m<oops>"
			task.Tries[0].Outcome = tasklist.TimedOut
			task.Tries = append(task.Tries, tasklist.Try{Container: "javascript:x", Outcome: tasklist.Exited, ExitStatus: 3})
		}
		if number != 9 {
			c.check(out.Encode(task))
		}
	}
	c.write(tasklist.LogName, list.String()+`{"task":131,"state":"run`)
}

func rowsOf(page string) (numbers []string) {
	for _, match := range regexp.MustCompile(`<tr id="task-(\d+)"`).FindAllStringSubmatch(page, -1) {
		numbers = append(numbers, match[1])
	}
	return numbers
}

func TestTasksAreListedWithFailuresFirst(t *testing.T) {
	everywhere(t, func(t *testing.T, c *oneContainer) {
		c.listTasks()
		ninth := "running"
		if c.report.State.Ended() {
			ninth = "stopped"
		}
		page := c.show(tasksPath, "140 in all, 10 not started", "&lt;in7&gt;", ">timed out<", ">exit 3<", `"f1">&lt;oops&gt;`,
			"_001007?node=n1%3A7", `<span class="pill `+ninth+`">`, "!javascript:x?")
		pages := [][]string{rowsOf(page)}
		for linkOf(page, "later") != "" {
			page = c.show(linkOf(page, "later"))
			pages = append(pages, rowsOf(page))
		}
		all := slices.Concat(pages...)
		if len(all) != 130 || !slices.Equal(all[:4], []string{"7", "9", "1", "2"}) || all[129] != "130" {
			t.Errorf("the pages list %v", all)
		}
		for i := len(pages) - 2; i >= 0; i-- {
			page = c.show(linkOf(page, "earlier"))
			if !slices.Equal(rowsOf(page), pages[i]) {
				t.Errorf("going back to page %d lists %v", i, rowsOf(page))
			}
		}
		for query, want := range map[string]string{
			"state=failed": "7", "state=retried": "7", "state=" + ninth: "9", "q=IN77": "77", "q=oops": "7", "q=_001012": "12", "q=130": "130",
		} {
			if got := rowsOf(c.show(tasksPath + "?" + query)); !slices.Equal(got, []string{want}) {
				t.Errorf("%s lists %v", query, got)
			}
		}
	})
}

func TestAMissingOrDamagedListOfTasksIsExplained(t *testing.T) {
	c := newOneContainer(t)
	c.onHeddlesNode()
	c.report.Type = tasklist.ApplicationType
	c.show(tasksPath, "No tasks to show yet", "it has no log")
	c.write(tasklist.LogName, strings.Repeat("x", 2*tasklist.MaxLine))
	c.show(tasksPath, "is not a list of tasks", "!data-static")
	c.check(os.Truncate(filepath.Join(c.dir, tasklist.LogName), 2*maxLiveTaskList))
	c.show(tasksPath, "is not a list of tasks", "data-static")
}

func TestAListOfTasksThatHasLostItsStartSaysSo(t *testing.T) {
	c := newOneContainer(t)
	c.aggregated(1000)
	c.listTasks()
	c.show(tasksPath, "tasks may be missing", "&lt;in7&gt;")
}

func TestAnEndlessListOfTasksIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		err := new(taskTable).read(logFile{read: func(_, _ int64, into logSink) (err error) {
			for i := 0; i < 60 && err == nil; i++ {
				time.Sleep(time.Second)
				_, err = into.Write([]byte("\n"))
			}
			return err
		}})
		if err == nil || !strings.Contains(err.Error(), "too long to read") {
			t.Errorf("got %v", err)
		}
	})
}

func TestRowsDoNotHoldTheTriesThatTheyLeaveOut(t *testing.T) {
	line := taskLine{text: []byte(`{"tries":[{}` + strings.Repeat(",{}", 20_000) + `]}`)}
	live := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := live()
	var rows []tasklist.Task
	for range 10 {
		rows = append(rows, line.parse())
	}
	if held := live() - before; held > maxAllocated {
		t.Errorf("they hold %d bytes", held)
	}
	runtime.KeepAlive(rows)
}
