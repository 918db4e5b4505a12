//go:build !linux

package membudget

import "runtime"

func yieldThread() { runtime.Gosched() }
