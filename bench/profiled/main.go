// Profiled is the heddle binary with Go's profiler, which the product leaves out. SIGUSR1 starts a CPU profile, and
// SIGUSR2 writes it to cpu.pprof, and the heap's to heap.pprof, in the working directory.
package main

import (
	"bytes"
	"errors"
	"log"
	"os"
	"os/signal"
	"runtime"
	"runtime/pprof"
	"syscall"

	"heddle/internal/cli"
)

func main() {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGUSR1, syscall.SIGUSR2)
	go func() {
		var cpu bytes.Buffer
		for s := range signals {
			if err := handleSignal(s, &cpu); err != nil {
				log.Print(err)
			}
		}
	}()
	os.Exit(cli.Main(os.Args[1:]))
}

func handleSignal(s os.Signal, cpu *bytes.Buffer) error {
	if s == syscall.SIGUSR1 {
		cpu.Reset()
		return pprof.StartCPUProfile(cpu)
	}
	pprof.StopCPUProfile()
	runtime.GC() // the heap's profile is as of the last collection
	var heap bytes.Buffer
	return errors.Join(pprof.WriteHeapProfile(&heap), publish("cpu.pprof", cpu), publish("heap.pprof", &heap))
}

// publish makes a file appear whole.
func publish(name string, content *bytes.Buffer) error {
	if err := os.WriteFile(name+".part", content.Bytes(), 0o644); err != nil {
		return err
	}
	return os.Rename(name+".part", name)
}
