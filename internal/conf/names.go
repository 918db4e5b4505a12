package conf

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"
)

// The names of Hadoop 3.5's settings that can concern a daemon, sorted.
//
//go:embed hadoop-names.txt
var hadoopNamesText string

var hadoopNames = sync.OnceValue(func() []string { return strings.Fields(hadoopNamesText) })

func knownToHadoop(name string) bool {
	_, found := slices.BinarySearch(hadoopNames(), name)
	return found
}

// Nearest returns the candidate that name is most likely a misspelling of, or
// "" if none is close. Of equally close ones it returns the first.
func Nearest(name string, candidates []string) string {
	nearest := ""
	limit := min(max(2, len(name)/7), 12)
	name = strings.ToLower(name)
	for _, c := range candidates {
		if max(len(c)-len(name), len(name)-len(c)) > limit {
			continue
		}
		if d := levenshtein.ComputeDistance(name, strings.ToLower(c)); d <= limit {
			nearest = c
			limit = d - 1
		}
	}
	return nearest
}
