package npy

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/ir"
)

// MaxRowBytes is the size of the largest row that is read: runtimes count a tensor's elements in 32 bits.
const MaxRowBytes = 2 << 30

// Array is an array whose rows are read on demand, from any number of goroutines.
type Array struct {
	layout
	data io.ReaderAt
}

// Open reads the header of the .npy file in r. An array in Fortran order is copied to the spool in row order.
func Open(r *io.SectionReader, spool *Spool) (*Array, error) {
	l, offset, err := readHeader(r)
	if err != nil {
		return nil, err
	}
	return l.open(r, offset, spool)
}

// OpenAll is [Open] for every array in r: numpy.save adds one each time that it is given the same open file.
func OpenAll(r *io.SectionReader, spool *Spool) (arrays []*Array, err error) {
	const mostArrays = 1 << 20
	for len(arrays) < mostArrays {
		l, offset, err := readHeader(r)
		var a *Array
		if err == nil {
			a, err = l.open(r, offset, spool)
		}
		if err != nil && arrays != nil {
			err = fmt.Errorf("%d bytes follow array %d: %w", r.Size(), len(arrays), err)
		}
		if err != nil {
			return nil, err
		}
		arrays, offset = append(arrays, a), offset+int64(l.bytes())
		if r = following(r, offset); r.Size() == 0 {
			return arrays, nil
		}
	}
	return nil, fmt.Errorf("the file holds over %d arrays; stack them, and save that", mostArrays)
}

// following gives what r holds from an offset on, without a reader more for each read to pass through.
func following(r *io.SectionReader, offset int64) *io.SectionReader {
	outer, start, size := r.Outer()
	return io.NewSectionReader(outer, start+offset, size-offset)
}

func (l layout) open(r *io.SectionReader, offset int64, spool *Spool) (a *Array, err error) {
	if left := r.Size() - offset; left < int64(l.bytes()) {
		return nil, fmt.Errorf("the array is cut short: %s %s takes %d bytes, but there are %d; save or copy it again",
			l.DType, l.Shape, l.bytes(), left)
	}
	a = &Array{l, io.NewSectionReader(r, offset, int64(l.bytes()))}
	if l.fortran && len(l.Shape) > 1 && l.bytes() > 0 {
		if err = cmp.Or(spool.fits(uint64(l.bytes())), checkRow(l.bytes()/a.Len())); err == nil {
			a.data, err = spool.add(a.writeRowMajor)
		}
	}
	return a, err
}

// Raw returns the array whose little-endian elements, of a type of whole bytes, are in data.
func Raw(dtype ir.DType, shape ir.Shape, data io.ReaderAt) *Array {
	return &Array{layout{DType: dtype, Shape: shape, itemSize: dtype.Bits() / 8}, data}
}

// FromTensor returns an array that reads t's stored elements.
func FromTensor(t ir.Tensor) (*Array, error) {
	l, err := layoutOf(t)
	if err != nil {
		return nil, err
	}
	data := l.encode(t)
	if len(data) != l.bytes() || slices.ContainsFunc(t.Shape, func(size int) bool { return size < 0 }) {
		return nil, fmt.Errorf("%d bytes do not make a %s %s tensor", len(t.Data), t.DType, t.Shape)
	}
	return &Array{l, bytes.NewReader(data)}, nil
}

// Len is the number of rows: the size of the first axis, or 1 for a scalar.
func (a *Array) Len() int {
	if len(a.Shape) == 0 {
		return 1
	}
	return a.Shape[0]
}

// AsRow returns an array whose one row is the whole of a.
func (a *Array) AsRow() *Array {
	row := *a
	row.Shape = append(ir.Shape{1}, a.Shape...)
	return &row
}

// Row reads the slice at index i of the first axis, into buffer if that is large enough.
func (a *Array) Row(i int, buffer []byte) (ir.Tensor, error) {
	shape := a.Shape[min(1, len(a.Shape)):]
	size := a.itemSize * shape.Elements()
	data, err := readAt(a.data, int64(i)*int64(size), size, buffer)
	if err != nil {
		return ir.Tensor{}, err
	}
	if a.bigEndian {
		for word := range slices.Chunk(data, a.wordSize) {
			slices.Reverse(word)
		}
	}
	if a.DType == ir.String {
		return ir.NewStrings(shape, a.decodeStrings(data)), nil
	}
	return ir.Tensor{Type: ir.Type{DType: a.DType, Shape: shape}, Data: data}, nil
}

func checkRow(size int) error {
	if size > MaxRowBytes {
		return fmt.Errorf("a sample takes %d bytes, but a model's tensor holds at most %d; put the sample axis first", size, MaxRowBytes)
	}
	return nil
}

func readAt(r io.ReaderAt, offset int64, size int, buffer []byte) ([]byte, error) {
	if err := checkRow(size); err != nil {
		return nil, err
	}
	if buffer == nil || cap(buffer) < size {
		buffer = make([]byte, size)
	}
	if n, err := r.ReadAt(buffer[:size], offset); n < size {
		return nil, fmt.Errorf("cannot read %d bytes of the array: %w", size, err)
	}
	return buffer[:size], nil
}

func (l layout) decodeStrings(data []byte) []string {
	var texts []string
	for item := range slices.Chunk(data, l.itemSize) {
		text := string(item)
		if l.wordSize == 4 {
			text = string(ir.View[rune](item))
		}
		texts = append(texts, strings.TrimRight(text, "\x00"))
	}
	return texts
}

// encode gives the elements of t as they stand in a file.
func (l layout) encode(t ir.Tensor) []byte {
	if t.DType != ir.String {
		return t.Data
	}
	texts := t.Strings()
	data := make([]byte, len(texts)*l.itemSize)
	for i, text := range texts {
		copy(data[i*l.itemSize:], text)
	}
	return data
}

// writeRowMajor transposes a Fortran-order array, a block of rows at a time.
func (a *Array) writeRowMajor(w io.Writer) error {
	const blockBytes = 32 << 20
	rows, inner, item := a.Shape[0], a.Shape[1:], a.itemSize
	width := inner.Elements()
	step := min(rows, max(1, blockBytes/(width*item)))
	block, run := make([]byte, step*width*item), make([]byte, step*item)
	for first := 0; first < rows; first += step {
		count := min(step, rows-first)
		for stored := range width {
			if _, err := readAt(a.data, int64((stored*rows+first)*item), count*item, run); err != nil {
				return err
			}
			position, rest := 0, stored
			for _, size := range inner {
				position, rest = position*size+rest%size, rest/size
			}
			for row := range count {
				copy(block[(row*width+position)*item:], run[row*item:][:item])
			}
		}
		if _, err := w.Write(block[:count*width*item]); err != nil {
			return err
		}
	}
	return nil
}
