package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// An enum is one of package yarn's enumerations, which count from 1.
type enum interface {
	~int32
	fmt.Stringer
}

// upTo lists an enumeration's values, given the last of them.
func upTo[E enum](last E) (all []E) {
	for e := E(1); e <= last; e++ {
		all = append(all, e)
	}
	return all
}

func names[E enum](list []E) []string { return each(list, E.String) }

// parseEnums reads names in any case. It returns their values, sorted and distinct, and the first word that is not a name.
func parseEnums[E enum](words []string, all []E) (values []E, bad string) {
	for _, word := range words {
		if i := slices.Index(names(all), strings.ToUpper(word)); i >= 0 {
			values = append(values, all[i])
		} else {
			bad = cmp.Or(bad, word)
		}
	}
	slices.Sort(values)
	return slices.Compact(values), bad
}
