package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/npy"
	"github.com/qtool-dev/qtool/ir"
)

// readRaw reads a file of whole samples, as the input stores them.
func (l *loader) readRaw(t *table, file *io.SectionReader, inputs []input) error {
	in, err := onlyInput(inputs, "raw files")
	if err != nil {
		return err
	}
	const looked = 16 << 10
	start := make([]byte, min(file.Size(), looked)&^7)
	if _, err := io.ReadFull(file, start); err != nil {
		return err
	}
	if npy.Begins(start) {
		return errors.New("this is a NumPy array, with a header; name it .npy")
	}
	size, remedy := int64(in.Bytes()), fmt.Sprintf("write it with array.astype(%q).tofile(path), or with numpy.save as .npy", in.DType)
	if size == 0 || in.DType.Bits() < 8 || file.Size()%size != 0 {
		return unfit{fmt.Errorf("the file has %d bytes, but a sample of input %q has %d (%s %s); %s", file.Size(), in.port, size, in.DType, in.Shape, remedy)}
	}
	switch other, sure := mistakenType(start, in.DType); {
	case sure:
		return unfit{fmt.Errorf("the file seems to hold %s: as %s, which input %q takes, its values are nonsense; %s", other, in.DType, in.port, remedy)}
	case other != "" && !l.doubtedRaw:
		l.doubtedRaw = true
		l.notef("%s is read as %s, which input %q takes, but it looks like %s; if it is, %s", t.path, in.DType, in.port, other, remedy)
	}
	t.columns[in.port] = ready(npy.Raw(in.DType, append(ir.Shape{int(file.Size() / size)}, in.Shape...), file))
	return nil
}

// mistakenType names the type that bytes seem to have, if that is not the one that they are taken for.
// It is sure if they make no sense as they are taken.
func mistakenType(data []byte, taken ir.DType) (other string, sure bool) {
	if !isReal(taken) {
		return "", false
	} else if taken == ir.Float32 {
		other, sure = mistakenForFloat32(data)
		return other, sure || other != "" && slices.ContainsFunc(valuesOf(data, taken), math.IsNaN)
	}
	const enough = 16 // Fewer values look like anything by chance.
	lo, hi := taken.Limits()
	for _, dtype := range []ir.DType{ir.Float32, ir.Float64, ir.Int64, ir.Int32} {
		values, isFloat := valuesOf(data, dtype), dtype == ir.Float32 || dtype == ir.Float64
		switch {
		case dtype == taken || len(values) < enough || !ordinary(values) || distinct(values) <= 2:
		case dtype.Bits() <= taken.Bits() && (!isFloat || ordinary(valuesOf(data, taken))):
		case dtype == ir.Float32:
			other, _ = mistakenForFloat32(data)
			return cmp.Or(other, dtype.String()), false
		case isFloat || max(slices.Max(values), -slices.Min(values)) <= float64(hi)-float64(lo):
			return dtype.String(), false
		}
	}
	return "", false
}

func mistakenForFloat32(data []byte) (other string, sure bool) {
	values := valuesOf(data, ir.Float32)
	low, high := alternate(values)
	tiny, huge := slices.ContainsFunc(low, isTiny), slices.ContainsFunc(low, isHuge)
	switch lowHalves, _ := alternate(valuesOf(data, ir.Float16)); {
	// The high half of a float64 is an ordinary float32, and the low half is zero or noise.
	case ordinary(high) && ordinary(valuesOf(data, ir.Float64)) && (tiny || huge || len(low) > 1 && distinct(low) == 0):
		return "float64", tiny && huge
	// Small integers are denormal floats, and negative ones NaN.
	case slices.ContainsFunc(values, isTiny) && !slices.ContainsFunc(values, func(x float64) bool { return math.Abs(x) >= 0x1p-126 }):
		return "integers", distinct(values) > 2
	// The low half of a float32 is noise, and so would often be a huge float16.
	case distinct(lowHalves) > 100 && !slices.ContainsFunc(lowHalves, func(x float64) bool { return !(math.Abs(x) < 1e4) }):
		return "values of 16 bits, such as float16", false
	case slices.ContainsFunc(values, isTiny) && 10*lists.Count(values, isHuge) > len(values) && distinct(values) > 8:
		return "another type or byte order", false
	}
	return "", false
}

func valuesOf(data []byte, dtype ir.DType) []float64 {
	return doubles(ir.Tensor{Type: ir.Type{DType: dtype, Shape: ir.Shape{len(data) * 8 / dtype.Bits()}}, Data: data})
}

func isTiny(x float64) bool { return x != 0 && math.Abs(x) < 1e-12 }

func isHuge(x float64) bool { return !(math.Abs(x) < 1e12) }

// ordinary reports whether there are values besides zero, and nearly all are of a size that models take.
func ordinary(values []float64) bool {
	odd := lists.Count(values, func(x float64) bool { return x != 0 && !(math.Abs(x) > 1e-8 && math.Abs(x) < 1<<20) })
	return 50*odd < lists.Count(values, func(x float64) bool { return x != 0 })
}

// distinct counts the values that differ, but for zero.
func distinct(values []float64) int {
	set := lists.Set(values...)
	delete(set, 0)
	return len(set)
}

func alternate(values []float64) (even, odd []float64) {
	for pair := range slices.Chunk(values, 2) {
		even, odd = append(even, pair[0]), append(odd, pair[1])
	}
	return even, odd
}
