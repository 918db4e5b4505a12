package engine

import (
	"slices"
	"testing"

	"heddle/bench/load"
	"heddle/internal/yarn"
)

// The constraints leave few nodes, and those are the fuller ones, so searches end in the first nodes, in a batch and in the last one.
func TestProposersChooseTheNodesThatOneThreadDoes(t *testing.T) {
	place := func(proposers int) (nodes []yarn.NodeID) {
		p, err := NewPlacement(Constrained, proposers, load.Shape{Nodes: 3200, Slots: 8, Queues: 40})
		if err != nil {
			t.Fatal(err)
		}
		for range 12 {
			if granted := p.step(); granted != gangSize {
				t.Fatalf("%d proposers granted %d containers, want %d", proposers, granted, gangSize)
			}
		}
		for _, ct := range p.running {
			nodes = append(nodes, ct.Node.ID)
		}
		return nodes
	}
	if one, four := place(1), place(4); !slices.Equal(one, four) {
		t.Errorf("one proposer chose %v, and four %v", one, four)
	}
}
