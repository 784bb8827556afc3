package kernels

import (
	"context"
	"sync"
	"sync/atomic"
)

// threadWork is the least work, in multiply-adds, that pays for waking a thread.
const threadWork = 1 << 22

type threadsKey struct{}

// WithThreads lets each run under the context divide its large ops among the given number of threads.
func WithThreads(ctx context.Context, threads int) context.Context {
	return context.WithValue(ctx, threadsKey{}, threads)
}

// AllowedThreads is what [WithThreads] set, or else 1.
func AllowedThreads(ctx context.Context) int {
	threads, _ := ctx.Value(threadsKey{}).(int)
	return max(threads, 1)
}

// ThreadsFor says, during prepare, how many threads should share an op that costs as much as so many multiply-adds.
func ThreadsFor(h Host, work int) int {
	if work < 2*threadWork {
		return 1
	}
	return min(h.Threads(), work/threadWork)
}

// Divide returns the Eval of an op whose parts write apart from one another, and may be done in any order.
// It calls newWorker once for each thread, so that each can ask for scratch memory of its own.
func Divide(h Host, threads, parts int, newWorker func() func(part int)) Eval {
	own := newWorker()
	if min(threads, parts) <= 1 {
		return func() error {
			for part := 0; part < parts && !h.Cancelled(); part++ {
				own(part)
			}
			return nil
		}
	}
	var taken atomic.Int64
	work := func(do func(part int)) {
		for part := int(taken.Add(1)) - 1; part < parts && !h.Cancelled(); part = int(taken.Add(1)) - 1 {
			do(part)
		}
	}
	var running sync.WaitGroup
	others := make([]func(), min(threads, parts)-1)
	for i := range others {
		do := newWorker()
		others[i] = func() {
			defer running.Done()
			work(do)
		}
	}
	return func() error {
		taken.Store(0)
		running.Add(len(others))
		for _, other := range others {
			go other()
		}
		work(own)
		running.Wait()
		return nil
	}
}
