package launch

import (
	"errors"
	"syscall"
)

// IsShortage reports whether an error says only that the node has run out of processes or file descriptors. That is
// temporary, and says nothing about the container, disk or script that met it.
func IsShortage(err error) bool {
	return errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}
