package dataset

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/qtool-dev/qtool/internal/npy"
	"github.com/qtool-dev/qtool/ir"
)

// readArrays reads an .npy or .npz file.
func (l *loader) readArrays(t *table, file *io.SectionReader, inputs []input) error {
	if extension(t.path) == ".npy" {
		t.columns["array"] = func() (column, error) { return npy.Open(file, &l.spool) }
		return nil
	}
	arrays, err := npy.OpenArchive(file, &l.spool)
	if err != nil {
		return err
	}
	byName := map[string][]func() (*npy.Array, error){}
	for member := range arrays {
		if name, ok := strings.CutSuffix(member, "/0"); ok && arrays[name] == nil {
			byName[name] = nil
		}
	}
	for name, members := range byName {
		for member := name + "/0"; arrays[member] != nil; member = name + "/" + strconv.Itoa(len(members)) {
			members = append(members, arrays[member])
			delete(arrays, member)
		}
		t.columns[name] = func() (column, error) { return openSeries(members) }
	}
	for name, open := range arrays {
		t.columns[name] = func() (column, error) { return open() }
	}
	if key := l.labelKey(slices.Collect(maps.Keys(t.columns)), inputs); key != "" && key != labelsName {
		t.columns[labelsName] = t.columns[key]
		delete(t.columns, key)
	}
	return nil
}

// arrayFor takes an array's rows as samples of an input, or else the whole array as one.
func arrayFor(array *npy.Array, in input) (column, error) {
	switch rowShape := array.Shape[min(1, len(array.Shape)):]; {
	case array.Len() == 0:
		return array, nil
	case array.Shape.Elements() == 0:
		return nil, fmt.Errorf("the samples are empty: the array has shape %s", array.Shape)
	case in.fits(rowShape):
		return array, in.accepts(array.DType)
	case in.fits(array.Shape):
		return array.AsRow(), in.accepts(array.DType)
	default:
		return nil, in.shapeError(rowShape)
	}
}

// series is the arrays NAME/0, NAME/1 and so on. Each is a sample of its own shape.
type series []*npy.Array

func openSeries(members []func() (*npy.Array, error)) (column, error) {
	s := make(series, len(members))
	for i, open := range members {
		var err error
		if s[i], err = open(); err != nil {
			return nil, fmt.Errorf("sample %d: %w", i, err)
		}
	}
	return s, nil
}

func (s series) Len() int { return len(s) }

func (s series) Row(i int, buffer []byte) (ir.Tensor, error) { return s[i].AsRow().Row(0, buffer) }

// samplesFor takes the arrays as samples of an input, or else as batches of them.
func (s series) samplesFor(in input) (column, error) {
	misfit := slices.IndexFunc(s, func(a *npy.Array) bool { return !in.fits(a.Shape) })
	if misfit < 0 {
		return s, nil
	}
	noBatch := func(a *npy.Array) bool { return len(a.Shape) == 0 || !in.fits(a.Shape[1:]) }
	if slices.ContainsFunc(s, noBatch) {
		if i := slices.IndexFunc(s, func(a *npy.Array) bool { return noBatch(a) && !in.fits(a.Shape) }); i >= 0 {
			misfit = i
		}
		return nil, fmt.Errorf("at index %d, %w", misfit, in.shapeError(s[misfit].Shape))
	}
	return s.unbatched(), nil
}

// unbatched returns the column of all the arrays' rows.
func (s series) unbatched() column {
	ends, total := make([]int, len(s)), 0
	for i, array := range s {
		total += min(array.Len(), array.Shape.Elements())
		ends[i] = total
	}
	return computed{total, func(row int, buffer []byte) (ir.Tensor, error) {
		i, _ := slices.BinarySearch(ends, row+1)
		return s[i].Row(row-ends[i]+s[i].Len(), buffer)
	}}
}

// readRaw reads a file of whole samples, as the input stores them.
func readRaw(t *table, file *io.SectionReader, inputs []input) error {
	in, err := onlyInput(inputs, "raw files")
	if err != nil {
		return err
	}
	size := int64(in.Bytes())
	if size == 0 || in.DType.Bits() < 8 || file.Size()%size != 0 {
		return unfit{fmt.Errorf("the file has %d bytes, but a sample of input %q has %d (%s %s); write it with array.astype(%q).tofile(path)",
			file.Size(), in.port, size, in.DType, in.Shape, in.DType)}
	}
	t.columns[in.port] = ready(npy.Raw(in.DType, append(ir.Shape{int(file.Size() / size)}, in.Shape...), file))
	return nil
}
