// Package drive runs the samples of a set through programs on all cores, with the state that an app would see.
//
// Work is divided between sequences, and each begins in a reset instance. Threads that are left over share the
// outputs of large layers. So no result depends on the number of threads. Within a sequence, resource variables
// and fed-back outputs carry over, and so does the state of fused recurrent ops if the set has a sequence length.
package drive

import (
	"cmp"
	"context"
	goruntime "runtime"
	"sync"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// Result is what the programs made of one sample. It lasts only for the call that receives it.
type Result struct {
	// Index is the sample's position in the set.
	Index  int
	Sample *dataset.Sample
	// Outputs holds stored values, by program and by output port of the set's signature.
	// A lone program whose outputs do not match those ports gives its own.
	Outputs [][]ir.Tensor
}

// Job says what to do with the results. Any field may be left out.
type Job struct {
	// Stage names the job in progress reports.
	Stage string
	// State holds the values at which resource variables begin each sequence, in place of their initial ones.
	State map[string]ir.Tensor
	// Start is called once for each worker, before any work begins, with the worker's instance of each program.
	// The worker runs a sample through them in order, and then calls what Start returned, unless that is nil.
	Start func([]*runtime.Instance) func(Result) error
	// Ordered receives every result in the order of the samples, on the caller's goroutine.
	Ordered func(Result) error
}

// Run does the job with the threads and the progress callback of the first program's options. The programs need not
// be of the module that the set was opened for: signatures and ports are matched by name, or else by position.
// Of several errors, it returns that of the earliest sample.
func Run(ctx context.Context, set *dataset.Set, programs []*runtime.Program, job Job) error {
	entries := make([]*entry, len(programs))
	for i, p := range programs {
		var err error
		if entries[i], err = match(set, p, len(programs) == 1); err != nil {
			return err
		}
	}
	opts := programs[0].Options()
	r := &run{Job: job, set: set, waiting: set.Sequences(), progress: opts.Progress}
	workers := make([]*worker, min(Threads(opts), len(r.waiting)))
	for i := range workers {
		workers[i] = r.newWorker(entries)
	}
	r.turns = make(chan *worker, len(workers)*(r.backlog(len(programs))+1))
	r.advance(0)

	var group sync.WaitGroup
	defer group.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sequences := len(r.waiting)
	for i, w := range workers {
		share := (Threads(opts) + i) / len(workers)
		group.Go(func() { w.load(ctx) })
		group.Go(func() { w.compute(kernels.WithThreads(ctx, share)) })
	}
	for range sequences {
		if err := r.collect(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Threads is how many threads the options allow.
func Threads(opts runtime.Options) int { return cmp.Or(max(opts.Threads, 0), goruntime.GOMAXPROCS(0)) }

// run is the state that workers share.
type run struct {
	Job
	set      *dataset.Set
	progress func(stage string, done, total int)
	// turns holds the worker of each sequence that has been claimed, in order.
	turns chan *worker

	claiming sync.Mutex
	waiting  []dataset.Span

	counting sync.Mutex
	done     int
}

// LeastBacklog is how many samples each worker holds at the least, unless they are vast.
const LeastBacklog = 4

// backlog is how many samples a worker may hold: enough to load, compute and deliver at once and,
// within a budget, to finish a sequence while an earlier one is being delivered.
func (r *run) backlog(programs int) int {
	const most, budget, vast = 1 << 12, 32 << 20, 64 << 20
	bytes := 1
	for _, v := range r.set.Signature.Func.Inputs {
		bytes += v.Bytes()
	}
	for _, v := range r.set.Signature.Func.Outputs {
		bytes += programs * v.Bytes()
	}
	switch {
	case r.Ordered != nil && bytes > vast: // A language model's logits take long to compute, and nothing to load.
		return 1
	case r.Ordered == nil || !r.set.Ordered():
		return LeastBacklog
	}
	return min(max(budget/bytes, LeastBacklog), most)
}

// claim gives the next sequence to w.
func (r *run) claim(w *worker) (span dataset.Span, ok bool) {
	r.claiming.Lock()
	defer r.claiming.Unlock()
	if len(r.waiting) == 0 {
		return span, false
	}
	span, r.waiting = r.waiting[0], r.waiting[1:]
	r.turns <- w // It has room for all that workers can hold.
	return span, true
}

func (r *run) advance(samples int) {
	if r.progress != nil {
		r.counting.Lock()
		defer r.counting.Unlock()
		r.done += samples
		r.progress(r.Stage, r.done, r.set.Len())
	}
}

// collect delivers the results of the next sequence.
func (r *run) collect(ctx context.Context) error {
	w, ok := receive(ctx, r.turns)
	for ok {
		var t *task
		if t, ok = receive(ctx, w.finished); !ok {
			break
		}
		if t.err == nil && r.Ordered != nil {
			t.err = r.Ordered(t.Result)
		}
		err, last := t.err, t.last
		w.idle <- t
		if err != nil || last {
			return err
		}
	}
	return ctx.Err()
}

func receive[T any](ctx context.Context, from <-chan T) (item T, ok bool) {
	select {
	case item, ok = <-from:
	case <-ctx.Done():
	}
	return item, ok
}
