package runtime

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// table is a hash table. It never changes once it is imported, so a reset leaves it alone.
type table struct {
	keys, values ir.DType
	entries      map[string]string
}

// cells gives the bytes of each element of a string or int64 tensor.
func cells(t *ir.Tensor) []string {
	if t.DType == ir.String {
		return t.Strings()
	}
	var list []string
	for cell := range slices.Chunk(t.Data, 8) {
		list = append(list, string(cell))
	}
	return list
}

// cellBytes bounds what the cells of a tensor take in a list or a map.
func cellBytes(t *ir.Tensor) int { return len(t.Data) + 48*t.Shape.Elements() }

func prepareTableHandle(s *step) (kernels.Eval, error) {
	return s.yieldHandle(ir.Shape{1}, int32(s.op.Int("table_id"))), nil
}

func prepareTableImport(s *step) (kernels.Eval, error) {
	keys, values := s.node.In[1], s.node.In[2]
	if types := [2]ir.DType{keys.DType, values.DType}; types != [2]ir.DType{ir.String, ir.Int64} && types != [2]ir.DType{ir.Int64, ir.String} {
		return nil, fmt.Errorf("it maps %s to %s; want string to int64, or int64 to string", keys.DType, values.DType)
	}
	return func() error {
		tables := s.frame.instance.tables
		id, err := s.handle()
		if err != nil || tables[id] != nil {
			return err
		}
		if err := s.frame.instance.memory.reserve(cellBytes(keys) + cellBytes(values)); err != nil {
			return fmt.Errorf("the table %w", err)
		}
		from, to := cells(keys), cells(values)
		if len(from) != len(to) {
			return fmt.Errorf("it has %d keys and %d values; want as many of each", len(from), len(to))
		}
		tables[id] = &table{keys.DType, values.DType, make(map[string]string, len(from))}
		for i, key := range slices.Backward(from) { // The first of equal keys wins.
			tables[id].entries[key] = to[i]
		}
		return nil
	}, nil
}

func prepareTableFind(s *step) (kernels.Eval, error) {
	keys, fallback, out := s.node.In[1], s.node.In[2], s.node.Out[0]
	if out.Shape = keys.Shape; out.DType != fallback.DType {
		return nil, s.node.Unsupported()
	}
	return func() error {
		id, err := s.handle()
		if err != nil {
			return err
		}
		t := s.frame.instance.tables[id]
		switch {
		case t == nil:
			return errors.New("the table is used before HASHTABLE_IMPORT fills it; convert the model again with its initializer")
		case keys.DType != t.keys || fallback.DType != t.values || len(cells(fallback)) == 0:
			return fmt.Errorf("it has %s keys and a default of %s%v; the table maps %s to %s", keys.DType, fallback.DType, fallback.Shape, t.keys, t.values)
		}
		list, otherwise := cells(keys), cells(fallback)[0]
		for i, key := range list {
			var found bool
			if list[i], found = t.entries[key]; !found {
				list[i] = otherwise
			}
		}
		if t.values == ir.String {
			return s.node.SetStrings(0, list)
		}
		copy(out.Data, strings.Join(list, ""))
		return nil
	}, s.Reserve(cellBytes(keys) + cellBytes(fallback))
}

func prepareTableSize(s *step) (kernels.Eval, error) {
	size := []int64{0}
	result := ir.NewTensor(ir.Shape{1}, size)
	return func() error {
		id, err := s.handle()
		if err != nil {
			return err
		}
		size[0] = 0
		if t := s.frame.instance.tables[id]; t != nil {
			size[0] = int64(len(t.entries))
		}
		return s.deliver(result)
	}, nil
}
