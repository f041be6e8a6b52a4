// A service with Go's own /debug/pprof. It prints its address, and works only when asked to.
package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
	_ "net/http/pprof"
	"runtime"
	"time"
)

var (
	kept [][]byte
	sum  uint64
)

//go:noinline
func priceBasket() {
	for end := time.Now().Add(100 * time.Millisecond); time.Now().Before(end); {
		for i := uint64(0); i < 100000; i++ {
			sum = sum*31 + i
		}
	}
}

// Allocates exactly 8 MiB. The memory profile shows an allocation only after two collections.
//
//go:noinline
func fillCache() {
	for i := 0; i < 8; i++ {
		kept = append(kept, make([]byte, 1<<20))
	}
	runtime.GC()
	runtime.GC()
}

func main() {
	runtime.MemProfileRate = 1
	kept = make([][]byte, 0, 1024)
	http.HandleFunc("/price", func(http.ResponseWriter, *http.Request) { priceBasket() })
	http.HandleFunc("/fill", func(http.ResponseWriter, *http.Request) { fillCache() })
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("http://%s\n", listener.Addr())
	log.Fatal(http.Serve(listener, nil))
}
