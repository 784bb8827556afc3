package fit

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/fit/solve"
)

// reader makes real values of the inputs of patches. Their runs are short, so it lines up many before it converts them.
type reader interface {
	// columns is the [solve.Gather] of a group of outputs.
	columns(group int) solve.Gather
	// planes reads, for [solve.SolveChannels], the channels from the given one on.
	planes(channel int) func(planes []float32, first, end int)
}

type readerOf[T int8 | int16 | float32] struct {
	*patches
	zero    T
	convert func(to []float32, from []T)
}

func (p *patches) reader() reader {
	switch p.stored.DType {
	case ir.Int8:
		return integerReader[int8](p)
	case ir.Int16:
		return integerReader[int16](p)
	}
	return readerOf[float32]{p, 0, func(to, from []float32) { copy(to, from) }}
}

func integerReader[T int8 | int16](p *patches) reader {
	scale, zero := p.stored.Scale(), p.stored.ZeroPoint()
	return readerOf[T]{p, T(zero), func(to []float32, from []T) { vec.Dequantize(to, from, scale, zero) }}
}

func (r readerOf[T]) columns(group int) solve.Gather {
	const lineLength = 4096
	run := r.channels / r.groups
	padding := slices.Repeat([]T{r.zero}, run)
	return func(x []float32, first, start, end int) {
		line := make([]T, 0, lineLength+end-start)
		for i, row := range r.rows[first:][:len(x)/(end-start)] {
			input := ir.View[T](row.input)
			for tap := start / run; tap*run < end; tap++ {
				from := padding
				if at := row.starts[tap]; at >= 0 {
					from = input[at+group*run:]
				}
				line = append(line, from[max(start-tap*run, 0):min(end-tap*run, run)]...)
			}
			if done := (i + 1) * (end - start); len(line) >= lineLength || done == len(x) {
				r.convert(x[done-len(line):done], line)
				line = line[:0]
			}
		}
	}
}

func (r readerOf[T]) planes(channel int) func(planes []float32, first, end int) {
	type lanes = [solve.Lanes]T
	stored, padding := make([]T, r.taps*solve.Plane), slices.Repeat([]T{r.zero}, solve.Lanes)
	return func(planes []float32, first, end int) {
		for i, row := range r.rows[first:end] {
			input := ir.View[T](row.input)
			for tap, at := range row.starts {
				to, from := stored[tap*solve.Plane+i*solve.Lanes:], padding
				if at >= 0 {
					from = input[at+channel:]
				}
				if len(from) < solve.Lanes { // Lanes past the last channel may hold anything.
					copy(to, from)
					continue
				}
				moved := lanes(from) // By way of a variable, it is copied in place of a call.
				*(*lanes)(to) = moved
			}
			copy(planes[len(stored)+i*solve.Lanes:][:solve.Lanes], row.result[channel:])
		}
		r.convert(planes[:len(stored)], stored)
	}
}
