package history

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"heddle/internal/yarn"
)

// defaultLargestMB is Hadoop's yarn.scheduler.maximum-allocation-mb, which an estimated task must not exceed.
const defaultLargestMB = 8192

// workload writes the file. Every name is quoted as in Go, which YAML reads the same way.
func (p *history) workload() []byte {
	var body, file bytes.Buffer
	p.writeLabels(&body)
	largestMB := p.writeNodes(&body)
	estimated := p.writeJobs(&body, min(largestMB, defaultLargestMB))
	file.WriteString("notes:\n")
	for _, note := range p.notes(estimated) {
		fmt.Fprintf(&file, "  - %q\n", note)
	}
	return append(file.Bytes(), body.Bytes()...)
}

func (p *history) notes(estimated int) []string {
	began := time.UnixMilli(p.apps[0].StartedTime).UTC().Format(time.RFC3339)
	notes := []string{
		fmt.Sprintf("This is the history of %s from %s, on the nodes that were running when it was read. Applications: %d.",
			p.host, began, len(p.apps)),
		"History tells what was granted, not what was asked for or when. A job that was held back may have wanted more, " +
			"and one that asked in steps now asks all at once.",
		"History cannot tell locality preferences, allocation tags, placement constraints, containers' own labels and custom resources, " +
			"gangs and time limits, users' groups, or which job waited for another. Work that failed or was preempted counts as work.",
	}
	if estimated > 0 {
		notes = append(notes, fmt.Sprintf("The containers of %d of them cannot be told, as with all on Hadoop's ResourceManager. "+
			"Each is estimated from its memory-seconds, as an ApplicationMaster and one stage of equal tasks, which hides its peaks. "+
			"Unless its waits are known it gets no start-up, and so may be shorter than it was.", estimated))
	}
	running := 0
	for _, a := range p.apps {
		if a.running {
			running++
		}
	}
	if running > 0 {
		notes = append(notes, fmt.Sprintf("Still running or waiting when it was read: %d. Their containers are played as ending then, "+
			"and those that they still asked for as taking no time.", running))
	}
	if p.skipped > 0 {
		notes = append(notes, fmt.Sprintf("Left out, since they never ran or may not be viewed: %d.", p.skipped))
	}
	return notes
}

// writeLabels also declares the labels that applications name and no node has, since workload.Parse would refuse them
// otherwise.
func (p *history) writeLabels(out *bytes.Buffer) {
	kinds := map[string]string{}
	for _, a := range p.apps {
		kinds[label(a.AppNodeLabelExpression)] = "exclusive"
		kinds[label(a.AMNodeLabelExpression)] = "exclusive"
	}
	for _, name := range p.nonExclusive {
		kinds[name] = "shared"
	}
	delete(kinds, "")
	if len(kinds) > 0 {
		out.WriteString("\nlabels:\n")
	}
	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		fmt.Fprintf(out, "  %q: %s\n", name, kinds[name])
	}
}

// label drops what Hadoop shows in place of none, such as <DEFAULT_PARTITION>.
func label(expression string) string {
	if strings.HasPrefix(expression, "<") {
		return ""
	}
	return expression
}

func labelKey(expression string) string {
	if label(expression) == "" {
		return ""
	}
	return fmt.Sprintf(", label: %q", expression)
}

// writeNodes makes a group of the nodes that are alike.
func (p *history) writeNodes(out *bytes.Buffer) (largestMB int64) {
	counts := map[string]int{}
	for _, n := range p.nodes {
		size := n.TotalResource
		group := sizeKeys(yarn.Size(size.Memory, size.VCores)) + fmt.Sprintf(", rack: %q", cmp.Or(n.Rack, yarn.DefaultRack)) +
			labelKey(cmp.Or(n.NodeLabels...))
		var custom []string
		for _, r := range size.ResourceInformations.ResourceInformation {
			if _, builtIn := yarn.ResourceTypes(nil).Index(r.Name); !builtIn && r.Value > 0 {
				custom = append(custom, fmt.Sprintf("%q: %d", r.Name, r.Value))
			}
		}
		if len(custom) > 0 {
			group += ", resources: {" + strings.Join(custom, ", ") + "}"
		}
		counts[group]++
		largestMB = max(largestMB, size.Memory)
	}
	out.WriteString("\nnodes:\n")
	for _, group := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(out, "  - {count: %d, %s}\n", counts[group], group)
	}
	return largestMB
}

func (p *history) writeJobs(out *bytes.Buffer, largestMB int64) (estimated int) {
	out.WriteString("\njobs:\n")
	known := shortestStartups(p.apps)
	for _, a := range p.apps {
		s, rebuilt := a.shape(known, largestMB)
		how := "from its containers"
		if !rebuilt {
			how = "estimated"
			estimated++
		}
		if a.running {
			how += ", still running"
		}
		fmt.Fprintf(out, "  # %s, %s\n", strings.Trim(strconv.Quote(a.ID), `"`), how)
		fmt.Fprintf(out, "  - name: %q\n    queue: %q\n    user: %q\n    at: %s\n",
			cmp.Or(a.Name, a.ID), cmp.Or(a.Queue, yarn.DefaultQueue), cmp.Or(a.User, "user"), millis(a.StartedTime-p.apps[0].StartedTime))
		if a.Priority != 0 {
			fmt.Fprintf(out, "    priority: %d\n", a.Priority)
		}
		fmt.Fprintf(out, "    master: {%s, startup: %s%s}\n", sizeKeys(s.am), millis(s.startup), labelKey(a.AMNodeLabelExpression))
		if len(s.stages) > 0 {
			out.WriteString("    stages:\n")
		}
		for _, st := range s.stages {
			fmt.Fprintf(out, "      - {tasks: %d, %s%s, duration: %s}\n", st.tasks, sizeKeys(st.size), labelKey(a.AppNodeLabelExpression),
				millis(st.durations...))
		}
	}
	return estimated
}

func sizeKeys(size yarn.Resource) string {
	memory := fmt.Sprint(size[yarn.Memory], "m")
	if size[yarn.Memory]%1024 == 0 {
		memory = fmt.Sprint(size[yarn.Memory]/1024, "g")
	}
	return fmt.Sprintf("memory: %s, vcores: %d", memory, size[yarn.VCores])
}

// millis writes one length of time, or a list of them.
func millis(lengths ...int64) string {
	words := make([]string, len(lengths))
	for i, length := range lengths {
		words[i] = (time.Duration(length) * time.Millisecond).String()
	}
	if len(words) == 1 {
		return words[0]
	}
	return "[" + strings.Join(words, ", ") + "]"
}
