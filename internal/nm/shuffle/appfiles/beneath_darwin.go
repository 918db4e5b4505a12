package appfiles

import "os"

// openBeneath returns nil, so that the caller opens every file through os.Root.
func openBeneath(*os.File, string) *os.File { return nil }
