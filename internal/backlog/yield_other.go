//go:build !linux

package backlog

import "runtime"

func yieldThread() { runtime.Gosched() }
