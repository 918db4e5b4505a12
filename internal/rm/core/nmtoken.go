package core

import (
	"heddle/internal/rm/replybuf"
	"heddle/internal/yarn"
)

// acquireWithNMTokens describes to the AM those of the containers that have not ended, which makes new ones ACQUIRED.
//
// It is also the only place where an AM is issued NM tokens: it adds one to tokens for each of the containers' nodes
// for which the AM has none yet. The caller of Turn signs them.
// Hadoop: SchedulerApplicationAttempt.updateContainerAndNMToken and NMTokenSecretManagerInRM.createAndGetNMToken.
func (a *app) acquireWithNMTokens(containers []*container, tokens *[]yarn.NMToken, spare *replybuf.Spare) []yarn.Container {
	if len(containers) == 0 {
		return nil
	}
	described := spare.Containers(len(containers))
	for i, ct := range containers {
		if ct.ended() {
			continue
		}
		if ct.state == containerAllocated {
			ct.fire(containerAcquire)
		}
		described = append(described, ct.describe())
		needsToken := a.forAM.nmTokenSent.add(ct.node.serial)
		if needsToken {
			a.nodesWithFiles.add(ct.node.serial) // no task can leave files there before its AM has a token
			if *tokens == nil {
				*tokens = spare.NMTokens(len(containers) - i)
			}
			*tokens = append(*tokens, yarn.NMToken{Node: ct.node.id})
		}
	}
	return described
}

// apply makes every AM get a new NM token with its next container on each node.
// Hadoop: NMTokenSecretManagerInRM.activateNextMasterKey.
func (NMTokenKeyActivated) apply(c *Core, _ Ticket) {
	for _, a := range c.apps {
		a.forAM.nmTokenSent = nil
	}
}
