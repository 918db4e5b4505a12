package yarnclient

import "heddle/internal/yarn"

// maxDiagnostics is more than a ResourceManager keeps, and far less than the largest call that it takes.
const maxDiagnostics = 1 << 20

// ClipDiagnostics cuts the middle out of a long text. A daemon hangs up on a call that is too large, which the caller
// would take for an outage, and repeat.
func ClipDiagnostics(text string) string { return yarn.Shorten(text, maxDiagnostics, "\n[...]\n") }
