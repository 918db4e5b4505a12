package dfs

import (
	"heddle/internal/dfs/hdfs"
	"heddle/internal/yarn"
)

// NewLocator is for the HDFS that holds u. It connects to nothing yet.
func NewLocator(s Settings, u yarn.URL, user string) (*hdfs.Locator, error) {
	return hdfs.NewLocator(s.hdfs, s.Resolve(u), user)
}
