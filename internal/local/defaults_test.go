package local

import (
	"testing"

	"heddle/internal/yarn"
)

func TestAnyMachineHoldsADefaultSparkJob(t *testing.T) {
	const sparkMB, driverAndExecutors = 1408, 3
	for _, machineMB := range []int64{0, 2048, 7800, 1 << 20} {
		for nodes := 1; nodes <= MaxNodes; nodes++ {
			size := nodeSize(machineMB, nodes)
			if fit := int(size[yarn.Memory]/sparkMB) * nodes; fit < driverAndExecutors {
				t.Errorf("%d nodes of %v on %d MB hold %d containers", nodes, size, machineMB, fit)
			}
		}
	}
}

func TestNodesShareALargeMachine(t *testing.T) {
	if got := nodeSize(64<<10, 4)[yarn.Memory]; got != 12<<10 {
		t.Errorf("each of 4 nodes on 64 GB has %d MB, want a quarter of three quarters", got)
	}
}
