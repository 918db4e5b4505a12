package cli

import (
	"os"
	"path/filepath"
)

func absolute(path string) string {
	full, _ := filepath.Abs(path) // it fails only without a working directory, where the file could not have been read
	return full
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

// isFile reports whether path exists and is not a directory.
func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}
