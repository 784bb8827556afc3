// Package npy reads and writes NumPy's .npy and .npz files without holding them in memory.
package npy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/qtool-dev/qtool/ir"
)

const (
	magic          = "\x93NUMPY"
	maxHeaderBytes = 1 << 16
	maxRank        = 64 // as in NumPy
)

var dtypes = map[string]ir.DType{
	"b1": ir.Bool, "f2": ir.Float16, "f4": ir.Float32, "f8": ir.Float64, "c8": ir.Complex64, "c16": ir.Complex128,
	"i1": ir.Int8, "i2": ir.Int16, "i4": ir.Int32, "i8": ir.Int64,
	"u1": ir.Uint8, "u2": ir.Uint16, "u4": ir.Uint32, "u8": ir.Uint64,
}

// layout says how an array's elements are stored.
type layout struct {
	DType ir.DType
	Shape ir.Shape
	// itemSize is the bytes of one element, and wordSize those of the units that have a byte order.
	itemSize, wordSize int
	bigEndian, fortran bool
}

var (
	descrField = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([<>|=]?)([^'"]*)['"]|\[)`)
	orderField = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapeField = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\d\s,L]*)\)`)
	digits     = regexp.MustCompile(`\d+`)

	errHeader = errors.New("the array's header is damaged; save it again with numpy.save")
)

// Begins reports whether data is the start of an .npy file.
func Begins(data []byte) bool { return bytes.HasPrefix(data, []byte(magic)) }

// readHeader returns the layout of the array in r, and the offset of its elements.
func readHeader(r io.ReaderAt) (layout, int64, error) {
	var start [12]byte
	if _, err := r.ReadAt(start[:], 0); err != nil && err != io.EOF {
		return layout{}, 0, err
	}
	if string(start[:2]) == "PK" {
		return layout{}, 0, errors.New("an archive, not a single array; name it .npz")
	}
	if !Begins(start[:]) {
		return layout{}, 0, errors.New("not a NumPy array; save one with numpy.save")
	}
	offset, size := int64(12), binary.LittleEndian.Uint32(start[8:])
	switch version := start[6]; {
	case version == 1:
		offset, size = 10, size&0xffff
	case version > 3:
		return layout{}, 0, fmt.Errorf("the array has format version %d, but qtool reads up to 3", version)
	}
	text := make([]byte, min(size, maxHeaderBytes))
	if n, _ := r.ReadAt(text, offset); int64(n) < int64(size) {
		return layout{}, 0, errHeader
	}
	l, err := parseHeader(string(text))
	return l, offset + int64(size), err
}

func parseHeader(text string) (layout, error) {
	descr, order, shape := descrField.FindStringSubmatch(text), orderField.FindStringSubmatch(text), shapeField.FindStringSubmatch(text)
	if descr == nil || order == nil || shape == nil {
		return layout{}, errHeader
	}
	l, err := parseType(descr[2])
	if err != nil {
		return l, err
	}
	l.bigEndian, l.fortran, l.Shape = descr[1] == ">", order[1] == "True", ir.Shape{}
	room := math.MaxInt / l.itemSize
	for _, field := range digits.FindAllString(shape[1], -1) {
		size, err := strconv.Atoi(field)
		if err != nil || size > room || len(l.Shape) == maxRank {
			return l, errHeader
		}
		room /= max(size, 1)
		l.Shape = append(l.Shape, size)
	}
	return l, nil
}

func parseType(code string) (layout, error) {
	if dtype, ok := dtypes[code]; ok {
		size := dtype.Bits() / 8
		if code[0] == 'c' {
			return layout{DType: dtype, itemSize: size, wordSize: size / 2}, nil
		}
		return layout{DType: dtype, itemSize: size, wordSize: size}, nil
	}
	if code == "" {
		return layout{}, errors.New("the array holds records; save each field as an array of its own: numpy.savez(path, name=table['name'], ...)")
	}
	if code[0] == 'O' {
		return layout{}, errors.New("the array holds pickled Python objects, which qtool does not load; " +
			"save plain arrays instead: numpy.save(path, numpy.stack(samples)), or numpy.savez(path, **arrays) for a dict")
	}
	word := map[byte]int{'S': 1, 'U': 4}[code[0]]
	if length, err := strconv.ParseUint(code[1:], 10, 24); err == nil && word > 0 && length > 0 {
		return layout{DType: ir.String, itemSize: word * int(length), wordSize: word}, nil
	}
	return layout{}, fmt.Errorf("the array's dtype %q is not one that a model takes; convert it with .astype('float32')", code)
}

// layoutOf gives the layout in which t is written. Strings take the width of the longest.
func layoutOf(t ir.Tensor) (layout, error) {
	l := layout{DType: t.DType, Shape: t.Shape, itemSize: max(1, t.DType.Bits()/8), wordSize: 1}
	if t.DType == ir.String {
		for _, text := range t.Strings() {
			l.itemSize = max(l.itemSize, len(text))
		}
	}
	if l.code() == "" {
		return l, fmt.Errorf("NumPy has no type for %s", t.DType)
	}
	return l, nil
}

func (l layout) code() string {
	if l.DType == ir.String {
		return "S" + strconv.Itoa(l.itemSize)
	}
	for code, dtype := range dtypes {
		if dtype == l.DType {
			return code
		}
	}
	return ""
}

func (l layout) bytes() int { return l.itemSize * l.Shape.Elements() }

func (l layout) header() []byte {
	var shape strings.Builder
	for _, size := range l.Shape {
		fmt.Fprintf(&shape, "%d,", size)
	}
	text := fmt.Sprintf("{'descr': '<%s', 'fortran_order': False, 'shape': (%s), }", l.code(), &shape)
	text += strings.Repeat(" ", 63-(10+len(text))%64) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(text))), text...)
}
