package dataset

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/qtool-dev/qtool/internal/npy"
	"github.com/qtool-dev/qtool/ir"
)

// readArrays reads an .npy or .npz file.
func (l *loader) readArrays(t *table, file *io.SectionReader, _ []input) error {
	if extension(t.path) == ".npy" {
		t.columns["array"] = func() (column, error) { return npy.Open(file, &l.spool) }
		return nil
	}
	arrays, err := npy.OpenArchive(file, &l.spool)
	if err != nil {
		return err
	}
	series := map[string][]func() (*npy.Array, error){}
	for member := range arrays {
		if name, ok := strings.CutSuffix(member, "/0"); ok && arrays[name] == nil {
			series[name] = nil
		}
	}
	for name, members := range series {
		for member := name + "/0"; arrays[member] != nil; member = name + "/" + strconv.Itoa(len(members)) {
			members = append(members, arrays[member])
			delete(arrays, member)
		}
		t.columns[name] = func() (column, error) { return openSeries(members) }
	}
	for name, open := range arrays {
		t.columns[name] = func() (column, error) { return open() }
	}
	return nil
}

// openSeries makes a column of the arrays NAME/0, NAME/1 and so on, each of which is a sample of its own shape.
func openSeries(members []func() (*npy.Array, error)) (column, error) {
	samples := make([]*npy.Array, len(members))
	for i, open := range members {
		array, err := open()
		if err != nil {
			return nil, fmt.Errorf("sample %d: %w", i, err)
		}
		samples[i] = array.AsRow()
	}
	return computed{len(samples), func(i int, buffer []byte) (ir.Tensor, error) { return samples[i].Row(0, buffer) }}, nil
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
