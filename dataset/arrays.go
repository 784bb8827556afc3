package dataset

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/qtool-dev/qtool/internal/npy"
)

// readArrays reads an .npy or .npz file.
func (l *loader) readArrays(t *table, file *io.SectionReader, inputs []input) error {
	if extension(t.path) == ".npy" {
		arrays, err := npy.OpenAll(file, &l.spool)
		if t.appended = len(arrays) > 1; t.appended {
			t.columns["array"] = ready(series(arrays))
		} else if err == nil {
			t.columns["array"] = ready(arrays[0])
		}
		return err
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
