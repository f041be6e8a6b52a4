package main

// void outer_c(int levels);
// int tiny_c(int value);
import "C"

import "time"

func init() {
	modes["cgo"] = crossings
}

//export innerGo
func innerGo(levels C.int) {
	if levels > 0 {
		C.outer_c(levels - 1)
		return
	}
	// This moves the goroutine's stack while C frames point into it.
	grow(100)
	spin()
}

//go:noinline
func nestedCalls() { C.outer_c(1) }

//go:noinline
func tinyCalls() {
	for i := 0; i < 10000; i++ {
		sink += uint64(C.tiny_c(C.int(i)))
	}
}

func crossings() {
	repeatFor(400*time.Millisecond, nestedCalls)
	repeatFor(200*time.Millisecond, tinyCalls)
}

// The entry point when this is built as a library.
//
//export runLibrary
func runLibrary() {
	pause("ready")
	switches()
}
