package harness

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync/atomic"
)

// Ports come from below the ranges that the kernel and `heddle local` choose from,
// so that none is taken from a daemon before it starts, or while it is down.
var firstPort, portCount uint32 = 10000, 10000

var (
	portOffset = rand.Uint32N(1 << 30) // keeps concurrent runs apart
	portsTried atomic.Uint32
)

// UseSparePorts moves this process to a small range of its own, so that it can run beside one that uses the usual range.
// It must not be called while another goroutine chooses a port.
func UseSparePorts() { firstPort, portCount = 7400, 500 }

// assignPorts sets each of keys to a free address of host.
func assignPorts(settings map[string]string, host string, keys ...string) (err error) {
	for _, key := range keys {
		settings[key], err = FreeAddress(host)
		if err != nil {
			return err
		}
	}
	return nil
}

// FreeAddress is a host:port that is free now, and that nobody is given by chance.
func FreeAddress(host string) (address string, err error) {
	for range 100 {
		address = net.JoinHostPort(host, strconv.Itoa(int(firstPort+(portOffset+portsTried.Add(1))%portCount)))
		var listener net.Listener
		listener, err = net.Listen("tcp", address)
		if err == nil {
			return address, listener.Close()
		}
	}
	return "", fmt.Errorf("no free port on %s: %w", host, err)
}
