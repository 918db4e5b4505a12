package wire

// The most that a peer may send, in bytes unless said otherwise. Sizes and counts of containers are bounded by
// yarn.MaxAmount and yarn.MaxCount. The limits on tags and the type are Hadoop's; it has none for the rest.
const (
	// A request over one of these is refused.
	maxName         = 4 << 10 // of an application
	maxQueue        = 1 << 10
	maxResourceName = 1 << 10 // a host or rack, in an ask or a blacklist
	maxHost         = 512     // longer than a host name, as some AMs register "name/address"
	maxLabel        = 255
	maxUser         = 1 << 10
	maxURL          = 8 << 10
	maxPattern      = 4 << 10 // each field of a LogAggregationContext
	maxTags         = 10      // tags
	maxTag          = 100
	maxLaunch       = 8 << 20 // a whole launch context

	// A text over one of these is shortened.
	maxType         = 20 // characters
	maxVersion      = 256
	maxDiagnostics  = 64 << 10
	maxHealthReport = 8 << 10
)
