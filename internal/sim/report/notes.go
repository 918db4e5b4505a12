package report

import (
	"fmt"

	"heddle/internal/sched"
	"heddle/internal/sim"
)

// ignored returns a note for each thing that the workload asks for and a configuration ignores, so that the reader does
// not take its effect for a result.
func ignored(results []*sim.Result) (notes []string) {
	for run, result := range results {
		subject := "The configuration"
		if len(results) > 1 {
			subject = runNames[run]
		}
		if result.LabelsOff {
			notes = append(notes, fmt.Sprintf("%s ignores the nodes' labels, since %s is not true.", subject, sched.LabelsKey))
		}
		for i, uncounted := range result.Uncounted {
			if uncounted {
				notes = append(notes, fmt.Sprintf("%s does not count %s, so containers ran with less than they asked for. "+
					"Capacity counts more than memory only with the DominantResourceCalculator.", subject, result.Types.Name(i)))
			}
		}
	}
	return notes
}
