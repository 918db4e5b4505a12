package hdfs

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// suspicionTime is about how long a NameNode goes on listing a dead DataNode, by default.
const suspicionTime = 10 * time.Minute

// suspects are the DataNodes at which a read has lately timed out. Readers try them last, so that a frozen DataNode costs
// one timeout, not one for each file. The zero value is empty.
type suspects struct {
	mu    sync.Mutex
	until map[string]time.Time // by UUID
}

func (s *suspects) add(node *dataNode) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.until == nil {
		s.until = map[string]time.Time{}
	}
	now := time.Now()
	maps.DeleteFunc(s.until, func(_ string, until time.Time) bool { return until.Before(now) })
	s.until[uuidOf(node)] = now.Add(suspicionTime)
}

// putLast returns the nodes with the suspects at the end. Otherwise it keeps the NameNode's order, which is nearest first.
func (s *suspects) putLast(nodes []*dataNode) []*dataNode {
	s.mu.Lock()
	defer s.mu.Unlock()
	var trusted, suspected []*dataNode
	for _, node := range nodes {
		if time.Now().Before(s.until[uuidOf(node)]) {
			suspected = append(suspected, node)
		} else {
			trusted = append(trusted, node)
		}
	}
	return slices.Concat(trusted, suspected)
}

func uuidOf(node *dataNode) string { return node.GetId().GetDatanodeUuid() }
