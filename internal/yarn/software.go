package yarn

import "runtime/debug"

// The implementations of a NodeManager.
const (
	ImplementationHeddle = "Heddle"
	ImplementationHadoop = "Hadoop"
)

// NodeSoftware is what a node runs.
type NodeSoftware struct {
	Implementation string
	Version        string // of the implementation; empty if the node does not say
	HadoopVersion  string // the release of Hadoop that it is, or follows
}

// Software tells Heddle's nodes from Hadoop's by a field that all of Heddle's send.
func (r *RegisterNodeManagerRequest) Software() NodeSoftware {
	if r.Recovery == nil {
		return NodeSoftware{Implementation: ImplementationHadoop, Version: r.Version, HadoopVersion: r.Version}
	}
	return NodeSoftware{Implementation: ImplementationHeddle, Version: r.HeddleVersion, HadoopVersion: r.Version}
}

// version is set by the linker in a release, to what tools/version prints. Go finds no version in a linked git worktree.
var version string

// HeddleVersion is the version of this binary.
func HeddleVersion() string {
	if version != "" {
		return version
	}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}
