// Package keyvalue writes maps in the form that overrides of settings and environments have.
package keyvalue

import (
	"maps"
	"slices"
)

// Pairs lists each entry as name=value, in the order of the names.
func Pairs(values map[string]string) (pairs []string) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, name+"="+values[name])
	}
	return pairs
}
