package peer

import (
	"errors"
	"net"
)

// Owner always fails on macOS.
func Owner(*net.TCPConn) (uid int, err error) { return 0, errors.ErrUnsupported }
