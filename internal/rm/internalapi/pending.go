package internalapi

import (
	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

// Pending is what an application has asked for and not yet been granted, which no RPC report says.
type Pending struct {
	Containers int64
	Amounts    Amounts
}

// pendingOf maps the id of each application to what it has pending.
func pendingOf(demands []core.Demand, types yarn.ResourceTypes) map[string]Pending {
	pending := make(map[string]Pending, len(demands))
	for _, d := range demands {
		pending[d.App.String()] = Pending{d.Containers, amounts(d.Pending, types)}
	}
	return pending
}
