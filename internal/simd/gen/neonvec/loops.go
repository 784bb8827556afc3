package main

import (
	"fmt"
	"strings"

	"github.com/qtool-dev/qtool/internal/simd/gen/arm"
)

// run is how many elements most loops take in a step: two vectors of 32-bit lanes. Package vec calls it lanes.
const run = 8

// element is a Go type. It has 1<<shift bytes, and the instructions of widen take it to 32 bits in turn.
type element struct {
	name  string
	shift int
	widen []arm.Pair
}

var (
	float32s = element{"float32", 2, nil}
	int32s   = element{"int32", 2, nil}
	int16s   = element{"int16", 1, []arm.Pair{arm.Sxtl16}}
	int8s    = element{"int8", 0, []arm.Pair{arm.Sxtl8, arm.Sxtl16}}
	uint8s   = element{"uint8", 0, []arm.Pair{arm.Uxtl8, arm.Sxtl16}}
)

// title is the type's name as part of a function's.
func (e element) title() string { return strings.ToUpper(e.name[:1]) + e.name[1:] }

// cursor points into a slice. Reading and writing move it on.
type cursor struct {
	element
	at string
}

func param(name string, e element) cursor { return cursor{e, register(place(argument(name).Base()))} }

func length(name string) string { return register(place(argument(name).Len())) }

func integer(name string) string { return register(place(argument(name))) }

func (c cursor) clone() cursor { return cursor{c.element, register(c.at)} }

func (c cursor) advance(by string) { emit("ADD %s<<%d, %s", by, c.shift, c.at) }

var (
	moves = map[int]string{8: "FMOVD", 16: "FMOVQ"}
	// These name, by an element's shift, all the lanes of a vector and its first.
	allLanes, firstLane = []string{"B16", "H8", "S4"}, []string{"B[0]", "H[0]", "S[0]"}
)

// read returns the next elements as they are stored. A single one comes in every lane.
func (c cursor) read(count int) (vectors []vector) {
	if count == 1 {
		return []vector{do(text(fmt.Sprintf("VLD1R.P %d(%s), [V%%d.%s]", 1<<c.shift, c.at, allLanes[c.shift])))}
	}
	size := min(count<<c.shift, 16)
	for range count << c.shift / size {
		vectors = append(vectors, do(text(fmt.Sprintf("%s.P %d(%s), F%%d", moves[size], size, c.at))))
	}
	return vectors
}

// widened returns the next elements as 32-bit lanes.
func (c cursor) widened(count int) []vector {
	vectors, size := c.read(count), count<<c.shift
	for _, widen := range c.widen {
		size *= 2
		wider := make([]vector, max(size/16, 1))
		for k := range wider {
			wider[k] = do(widen[k%2], vectors[k/2])
		}
		vectors = wider
	}
	return vectors
}

// write is the reverse of read.
func (c cursor) write(count int, vectors ...vector) {
	size := min(count<<c.shift, 16)
	syntax := fmt.Sprintf("%s.P F%%d, %d(%s)", moves[size], size, c.at)
	if count == 1 {
		syntax = fmt.Sprintf("VST1.P V%%d.%s, %d(%s)", firstLane[c.shift], size, c.at)
	}
	for _, v := range vectors {
		update(text(syntax), v)
	}
}

// each applies f to every vector.
func each(vectors []vector, f func(vector) vector) []vector {
	return eachPair(vectors, vectors, func(v, _ vector) vector { return f(v) })
}

func eachPair(a, b []vector, f func(a, b vector) vector) (results []vector) {
	for k := range a {
		results = append(results, f(a[k], b[k]))
	}
	return results
}

// whole emits: for ; left >= width; left -= width { body(width) }
func whole(left string, width int, body func(width int)) {
	done := newLabel("done")
	emit("SUBS $%d, %s", width, left)
	emit("BLT %s", done)
	loop(func(top string) {
		body(width)
		emit("SUBS $%d, %s", width, left)
		emit("BGE %s", top)
	})
	label(done)
	emit("ADD $%d, %s", width, left)
}

// stepping covers the elements that are left with runs of a width. For the last run, it moves the cursors back
// so far that the run ends with the elements.
func stepping(left string, width int, cursors []cursor, body func(width int)) {
	done := newLabel("done")
	loop(func(top string) {
		whole(left, width, body)
		emit("CBZ %s, %s", left, done)
		emit("SUB $%d, %s", width, left)
		for _, c := range cursors {
			c.advance(left)
		}
		emit("MOVD $%d, %s", width, left)
		emit("B %s", top)
	})
	label(done)
}

// strips is stepping that takes four runs at a time while they fit.
func strips(left string, cursors []cursor, body func(width int)) {
	whole(left, 4*run, body)
	stepping(left, run, cursors, body)
}

// fill stores in the parameter dst each run that f makes of the sources.
func fill(e element, sources []cursor, f func() []vector) {
	dst := param("dst", e)
	stepping(length("dst"), run, append(sources, dst), func(int) { dst.write(run, f()...) })
}
