package solve

import (
	"sync"
	"sync/atomic"
)

// Parallel calls work with each number below n, on at most so many threads, of which the caller's is one.
func Parallel(threads, n int, work func(i int)) {
	var next atomic.Int64
	take := func() {
		for i := int(next.Add(1)); i <= n; i = int(next.Add(1)) {
			work(i - 1)
		}
	}
	var others sync.WaitGroup
	for range min(threads, n) - 1 {
		others.Go(take)
	}
	take()
	others.Wait()
}
