// Go workloads with known stacks. The first argument chooses one.
package main

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
	"time"
)

var (
	sink   uint64
	latest []byte
	modes  = map[string]func(){"split": split, "switches": switches, "allocate": allocate, "collect": collect}
)

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func repeatFor(budget time.Duration, work func()) {
	for end := cpuTime() + budget; cpuTime() < end; {
		work()
	}
}

// The compiler inlines this.
func mix(value uint64) uint64 {
	return (value^value>>7)*0x9e3779b97f4a7c15 + value>>11 // mixing
}

//go:noinline
func spin() {
	value := sink
	for i := 0; i < 500000; i++ {
		value = mix(value) // calling
	}
	sink = value
}

type route struct{}

//go:noinline
func (*route) forward() { repeatFor(450*time.Millisecond, spin) }

//go:noinline
func descend(depth int) int {
	if depth == 0 {
		repeatFor(150*time.Millisecond, spin)
		return 0
	}
	return descend(depth-1) + 1
}

func split() {
	new(route).forward()
	descend(600)
}

//go:noinline
func grow(depth int) byte {
	var frame [256]byte
	if depth > 0 {
		frame[depth%256] = grow(depth - 1)
	}
	return frame[depth%7]
}

//go:noinline
func growStacks() {
	done := make(chan byte)
	go func() { done <- grow(2000) }()
	<-done
}

//go:noinline
func readClock() {
	for i := 0; i < 10000; i++ {
		sink += uint64(time.Now().UnixNano())
	}
}

//go:noinline
func makeGarbage() {
	for i := 0; i < 200; i++ {
		latest = make([]byte, 40000)
	}
}

// Each of these leaves the goroutine's stack for the thread's.
func switches() {
	for _, work := range []func(){growStacks, readClock, makeGarbage} {
		repeatFor(200*time.Millisecond, work)
	}
}

//go:noinline
func largePieces() {
	for i := 0; i < 1000; i++ {
		latest = make([]byte, 1<<20)
	}
}

//go:noinline
func smallPieces() {
	for i := 0; i < 1<<20; i++ {
		latest = make([]byte, 1024)
	}
}

// Waits for a line, so that whoever records can be ready, or can finish.
func pause(word string) {
	fmt.Println(word)
	fmt.Scanln()
}

func allocate() {
	largePieces()
	smallPieces()
	pause("done")
}

func collect() {
	for i := 0; i < 20; i++ {
		runtime.GC()
	}
	makeGarbage()
	runtime.GC()
	var statistics runtime.MemStats
	runtime.ReadMemStats(&statistics)
	pause(fmt.Sprint(statistics.NumGC, statistics.NumForcedGC, statistics.PauseTotalNs))
}

func main() {
	pause("ready")
	modes[os.Args[1]]()
}
