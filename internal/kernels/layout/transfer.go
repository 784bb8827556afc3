package layout

import (
	"slices"
	"unsafe"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/simd"
	"github.com/qtool-dev/qtool/ir"
)

// transfer is a planned copy between two views of one shape, which must not overlap.
// It moves runs of contiguous bytes, a plane of rows and columns at a time.
type transfer struct {
	dst, src   view
	outer      []loop
	rows, cols loop
	run        int
	// strip is how many columns are copied for all rows before the next ones, so that a transposition stays in cache.
	strip int
	plane func(t *transfer, dst, src unsafe.Pointer)
}

// loop is an axis of a transfer, with its strides in bytes.
type loop struct{ count, dst, src int }

// planes holds the loops for short runs, which cost less to assign than to pass to copy.
var planes = map[int]func(t *transfer, dst, src unsafe.Pointer){
	1: assignPlane[[1]byte], 2: assignPlane[[2]byte], 3: assignPlane[[3]byte], 4: assignPlane[[4]byte],
	8: assignPlane[[8]byte], 12: assignPlane[[12]byte], 16: assignPlane[[16]byte], 32: assignPlane[[32]byte],
}

// fewColumns are too few to be worth a loop of their own, if there are more rows.
const fewColumns = 8

// cachedColumns is how many of a transposition's columns stay in cache together. Lines that are a multiple of
// a large power of two apart compete for the same few places.
func cachedColumns(cols loop) int {
	if max(cols.src, cols.dst)%1024 == 0 {
		return 8
	}
	return 64
}

func newTransfer(dst, src view) *transfer {
	t := &transfer{dst: dst, src: src, run: elementSize(src.tensor)}
	loops := mergedLoops(dst, src)
	if last := loops[len(loops)-1]; last.dst == t.run && last.src == t.run {
		t.run *= last.count
		loops = loops[:len(loops)-1]
	}
	t.cols, loops = loops[len(loops)-1], loops[:len(loops)-1]

	// The rows are the axis along which the source is contiguous, if there is one.
	rows := slices.IndexFunc(loops, func(l loop) bool { return l.src == t.run })
	transposes := rows >= 0
	if !transposes {
		rows = len(loops) - 1
	}
	t.rows = loops[rows]
	t.outer = slices.DeleteFunc(slices.Delete(loops, rows, rows+1), func(l loop) bool { return l.count == 1 })

	t.strip, t.plane = t.cols.count, planes[t.run]
	if t.plane == nil {
		t.plane = copyPlane
	} else if t.transposesWords() {
		t.plane = transposePlane
	} else if t.cols.count < fewColumns && t.rows.count > t.cols.count {
		t.rows, t.cols, t.strip = t.cols, t.rows, cachedColumns(t.rows)
	} else if transposes {
		t.strip = cachedColumns(t.cols)
	}
	return t
}

// transposesWords reports whether a plane is a whole matrix of 32-bit elements in both views, and turns over.
func (t *transfer) transposesWords() bool {
	const word = 4
	return t.run == word && t.cols.count >= simd.NarrowPanel && t.rows.count >= simd.NarrowPanel &&
		t.rows == loop{t.rows.count, word * t.cols.count, word} && t.cols == loop{t.cols.count, word, word * t.rows.count}
}

// mergedLoops lists three loops of one step, then the views' axes, with neighbours merged wherever both views allow.
func mergedLoops(dst, src view) []loop {
	loops, size := slices.Repeat([]loop{{count: 1}}, 3), elementSize(src.tensor)
	for axis, count := range dst.shape {
		next, last := loop{count, dst.strides[axis] * size, src.strides[axis] * size}, &loops[len(loops)-1]
		switch {
		case count == 1:
		case last.dst == next.dst*count && last.src == next.src*count:
			*last = loop{last.count * count, next.dst, next.src}
		default:
			loops = append(loops, next)
		}
	}
	return loops
}

func (t *transfer) do() {
	if !slices.Contains(t.dst.shape, 0) {
		t.walk(t.outer, t.dst.origin(), t.src.origin())
	}
}

// origin returns the address of the view's first element, after a bounds check of its lowest and highest ones.
func (v view) origin() unsafe.Pointer {
	lowest, highest, size := v.offset, v.offset, elementSize(v.tensor)
	for axis, stride := range v.strides {
		lowest += min(stride, 0) * (v.shape[axis] - 1)
		highest += max(stride, 0) * (v.shape[axis] - 1)
	}
	data := v.tensor.Data
	_, _ = data[lowest*size], data[(highest+1)*size-1]
	return unsafe.Pointer(&data[v.offset*size])
}

func (t *transfer) walk(outer []loop, dst, src unsafe.Pointer) {
	if len(outer) == 0 {
		t.plane(t, dst, src)
		return
	}
	for i := range outer[0].count {
		t.walk(outer[1:], unsafe.Add(dst, i*outer[0].dst), unsafe.Add(src, i*outer[0].src))
	}
}

func copyPlane(t *transfer, dst, src unsafe.Pointer) {
	for row := range t.rows.count {
		for col := range t.cols.count {
			to, from := unsafe.Add(dst, row*t.rows.dst+col*t.cols.dst), unsafe.Add(src, row*t.rows.src+col*t.cols.src)
			copy(unsafe.Slice((*byte)(to), t.run), unsafe.Slice((*byte)(from), t.run))
		}
	}
}

func transposePlane(t *transfer, dst, src unsafe.Pointer) {
	count := t.rows.count * t.cols.count
	simd.Transpose(unsafe.Slice((*uint32)(dst), count), unsafe.Slice((*uint32)(src), count), t.cols.count)
}

func assignPlane[Run any](t *transfer, dst, src unsafe.Pointer) {
	rows, cols := t.rows, t.cols
	for first := 0; first < cols.count; first += t.strip {
		line := loop{min(t.strip, cols.count-first), cols.dst, cols.src}
		for row := range rows.count {
			assignLine[Run](unsafe.Add(dst, row*rows.dst+first*cols.dst), unsafe.Add(src, row*rows.src+first*cols.src), line)
		}
	}
}

func assignLine[Run any](dst, src unsafe.Pointer, line loop) {
	to, from := 0, 0
	for ; line.count >= 4; line.count -= 4 {
		d, s := unsafe.Add(dst, to), unsafe.Add(src, from)
		*(*Run)(d) = *(*Run)(s)
		*(*Run)(unsafe.Add(d, line.dst)) = *(*Run)(unsafe.Add(s, line.src))
		*(*Run)(unsafe.Add(d, 2*line.dst)) = *(*Run)(unsafe.Add(s, 2*line.src))
		*(*Run)(unsafe.Add(d, 3*line.dst)) = *(*Run)(unsafe.Add(s, 3*line.src))
		to, from = to+4*line.dst, from+4*line.src
	}
	for ; line.count > 0; line.count-- {
		*(*Run)(unsafe.Add(dst, to)) = *(*Run)(unsafe.Add(src, from))
		to, from = to+line.dst, from+line.src
	}
}

// inOrder is the Eval of an op that consists of transfers.
func inOrder(transfers ...*transfer) kernels.Eval {
	return func() error {
		for _, t := range transfers {
			t.do()
		}
		return nil
	}
}

// extract gives out the shape of a view, and returns the Eval that copies the view into it.
func extract(out *ir.Tensor, from view) kernels.Eval {
	out.Shape = from.shape
	return inOrder(newTransfer(whole(out), from))
}

// fill repeats one element over dst.
func fill(dst, element []byte) {
	if !slices.ContainsFunc(element, func(b byte) bool { return b != 0 }) {
		clear(dst)
		return
	}
	for done := copy(dst, element); done < len(dst); {
		done += copy(dst[done:], dst[:done])
	}
}

func elementSize(t *ir.Tensor) int { return t.DType.Bits() / 8 }
