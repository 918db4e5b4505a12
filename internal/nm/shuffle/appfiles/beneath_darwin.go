package appfiles

import "os"

// openBeneath leaves every file to os.Root.
func openBeneath(*os.File, string) *os.File { return nil }
