package conf

import "testing"

func TestANodeLeavesAllocationsToTheResourceManager(t *testing.T) {
	c := FromMap(map[string]string{
		"yarn.resource-types.memory-mb.maximum-allocation": "512", "yarn.resource-types.yarn.io/gpu.maximum-allocation": "1",
	})
	if warnings, err := Audit(c, NodeManager); len(warnings) > 0 || err != nil {
		t.Errorf("got %v, %v", warnings, err)
	}
}
