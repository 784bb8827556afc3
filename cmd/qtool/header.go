package main

import (
	"io"
	"slices"

	"github.com/qtool-dev/qtool/cmd/qtool/internal/carray"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/ir"
)

// writeHeader writes what --c-array asks for, about the quantized model m.
func (c *call) writeHeader(w io.Writer, m *ir.Module, encoded []byte, data dataset.Data) error {
	opts, err := c.dataOptions("data")
	if err != nil {
		return err
	}
	samples := slices.Concat(data, c.eval)
	golden, err := carray.Record(c.ctx, m, samples, c.runtimeOptions().Limits)
	if err != nil {
		return err
	}
	return carray.Write(w, c.String("c-array"), carray.Model{Module: m, Encoded: encoded, Classes: carray.Classes(m, opts.Classes, samples), Golden: golden})
}
