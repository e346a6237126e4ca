// SPDX-License-Identifier: GPL-2.0

// For each line of input: serves and makes some HTTP requests, and prints a line.
package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"syscall"
)

func descend(depth int) {
	if depth > 0 {
		descend(depth - 1)
		return
	}
	syscall.Nanosleep(&syscall.Timespec{Nsec: 1000000}, nil)
}

func main() {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		descend(3 * len(r.URL.Path))
	}))
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		var clients sync.WaitGroup
		for n := 0; n < 20; n++ {
			clients.Add(1)
			go func(path string) {
				defer clients.Done()
				if reply, err := http.Get(server.URL + path); err == nil {
					io.Copy(io.Discard, reply.Body)
					reply.Body.Close()
				}
			}(fmt.Sprintf("/%0*d", n, n))
		}
		clients.Wait()
		fmt.Println()
	}
}
