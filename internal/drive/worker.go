package drive

import (
	"context"
	"fmt"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// task is a sample on its way from loading through computing to delivery.
type task struct {
	Result
	// first and last say where it stands in its sequence.
	first, last bool
	err         error
}

// worker is two goroutines: one loads the next sample while the other computes.
type worker struct {
	*run
	callers []*caller
	visit   func(Result) error
	// idle holds the tasks that are free for reuse, and unmade counts those that may still be made.
	idle, loaded, finished chan *task
	unmade                 int
}

func (r *run) newWorker(entries []*entry) *worker {
	backlog := r.backlog(len(entries))
	w := &worker{run: r, unmade: backlog, idle: make(chan *task, backlog), loaded: make(chan *task), finished: make(chan *task, backlog)}
	instances := make([]*runtime.Instance, len(entries))
	for i, e := range entries {
		w.callers = append(w.callers, e.newCaller())
		instances[i] = w.callers[i].instance
	}
	if r.Start != nil {
		w.visit = r.Start(instances)
	}
	return w
}

func (w *worker) newTask(ctx context.Context) (*task, bool) {
	if len(w.idle) > 0 || w.unmade == 0 {
		return receive(ctx, w.idle)
	}
	w.unmade--
	return &task{Result: Result{Sample: &dataset.Sample{}, Outputs: make([][]ir.Tensor, len(w.callers))}}, true
}

func (w *worker) load(ctx context.Context) {
	defer close(w.loaded)
	var rest dataset.Span
	for {
		t, ok := w.newTask(ctx)
		if !ok {
			return
		}
		if t.first = rest.Start == rest.End; t.first {
			if rest, ok = w.claim(w); !ok {
				return
			}
		}
		t.Index, t.err = rest.Start, w.set.Read(rest.Start, t.Sample)
		rest.Start++
		t.last = rest.Start == rest.End
		select {
		case w.loaded <- t:
		case <-ctx.Done():
			return
		}
	}
}

func (w *worker) compute(ctx context.Context) {
	for t := range w.loaded {
		if t.err == nil {
			t.err = w.process(ctx, t)
		}
		switch {
		case t.err != nil:
			w.finished <- t
			return
		case t.last || w.Ordered != nil:
			w.finished <- t
		default:
			w.idle <- t
		}
	}
}

func (w *worker) process(ctx context.Context, t *task) error {
	for i, c := range w.callers {
		if err := w.resetFor(ctx, t, c.instance); err != nil {
			return err
		}
		outputs, err := c.call(ctx, t.Sample.Inputs, t.first)
		if err != nil && c.program != w.callers[0].program {
			return fmt.Errorf("%s: in the second model: %w", t.Sample.Name, err)
		} else if err != nil {
			return fmt.Errorf("%s: %w", t.Sample.Name, err)
		}
		if t.Outputs[i] == nil {
			t.Outputs[i] = make([]ir.Tensor, len(outputs))
		}
		for port, output := range outputs {
			if w.Ordered == nil || cap(w.idle) == 1 { // A lone task is delivered before the next sample runs.
				t.Outputs[i][port] = output
			} else {
				keep(&t.Outputs[i][port], output)
			}
		}
	}
	if w.visit != nil {
		if err := w.visit(t.Result); err != nil {
			return err
		}
	}
	w.advance(1)
	return nil
}

func (w *worker) resetFor(ctx context.Context, t *task, in *runtime.Instance) error {
	switch {
	case t.first:
		in.Reset()
		if w.State != nil {
			return in.SetState(ctx, w.State)
		}
	case w.set.SequenceLength == 0:
		in.ResetRecurrent()
	}
	return nil
}

// keep copies t into a tensor's own buffer.
func keep(into *ir.Tensor, t ir.Tensor) {
	into.Type, into.Data = t.Type, append(into.Data[:0], t.Data...)
}
