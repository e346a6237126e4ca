// SPDX-License-Identifier: GPL-2.0

// Go programs that hang. Usage: server server | busy | naps | goroutines COUNT
package main

import (
	"net"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"
)

var (
	taken   sync.Mutex
	arrived sync.WaitGroup
)

func start(body func()) {
	arrived.Add(1)
	go body()
}

// The compiler inlines this function, and the next.
func lock() { taken.Lock() }

func account() { lock() }

//go:noinline
func serve(client net.Conn) {
	client.Read(make([]byte, 1))
	arrived.Done()
	account()
}

//go:noinline
func drain[T any](depth int, queue chan T) {
	if depth > 0 {
		drain(depth-1, queue)
	}
	arrived.Done()
	<-queue
}

//go:noinline
func readPipe() {
	var ends [2]int

	syscall.Pipe(ends[:])
	arrived.Done()
	for {
		syscall.Read(ends[0], make([]byte, 1))
	}
}

func server() {
	listener, _ := net.ListenUnix("unix", &net.UnixAddr{Name: os.Args[2]})
	taken.Lock()
	go func() {
		for {
			client, _ := listener.Accept()
			go serve(client)
		}
	}()
	for i := 0; i < 3; i++ {
		start(func() {
			link, _ := net.DialUnix("unix", nil, &net.UnixAddr{Name: os.Args[2]})
			link.Write([]byte{0})
			link.Read(make([]byte, 1))
		})
	}
	start(func() { drain(30, make(chan string)) })
	start(readPipe)
	start(func() {
		defer func() { drain(0, make(chan int)) }()
		var nothing *int
		*nothing = 1
	})
}

//go:noinline
func a2() { time.Sleep(time.Millisecond) }

//go:noinline
func a1() { a2() }

//go:noinline
func b1(depth int) {
	if depth > 0 {
		b1(depth - 1)
	}
	time.Sleep(time.Millisecond)
}

// Goroutines come and go, and their stacks move as they grow.
func churn() {
	for depth := 0; ; depth = (depth + 7) % 200 {
		a1()
		go b1(depth)
	}
}

//go:noinline
func naps() {
	// An emulated recorder is busy reading this program at first, and its buffer may fill.
	syscall.Nanosleep(&syscall.Timespec{Sec: 3}, nil)
	for i := 0; i < 20; i++ {
		syscall.Nanosleep(&syscall.Timespec{Nsec: 50e6}, nil)
	}
}

func main() {
	switch os.Args[1] {
	case "server":
		server()
	case "busy":
		go churn()
	case "naps":
		naps()
		return
	case "goroutines":
		queue := make(chan int)
		for count, _ := strconv.Atoi(os.Args[2]); count > 0; count-- {
			start(func() { drain(3, queue) })
		}
	}
	arrived.Wait()
	os.Stdout.WriteString("ready\n")
	time.Sleep(time.Hour)
}
