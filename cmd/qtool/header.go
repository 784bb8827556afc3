package main

import (
	"io"
	"os"
	"slices"

	"github.com/qtool-dev/qtool/cmd/qtool/internal/carray"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/ir"
)

// writeHeader writes what --c-array asks for, about the quantized model m.
func (c *call) writeHeader(w io.Writer, m *ir.Module, encoded []byte) error {
	opts, err := c.dataOptions("data")
	if err != nil {
		return err
	}
	data, err := c.reopenData(opts)
	if err != nil {
		return err
	}
	defer data.Close()
	samples := slices.Concat(data, c.eval)
	golden, err := carray.Record(c.ctx, m, samples, c.runtimeOptions().Limits)
	if err != nil {
		return err
	}
	return carray.Write(w, c.String("c-array"), carray.Model{Module: m, Encoded: encoded, Classes: carray.Classes(m, opts.Classes, samples), Golden: golden})
}

// reopenData gives the calibration samples as the float model takes them, or none if that came through a pipe.
func (c *call) reopenData(opts dataset.Options) (dataset.Data, error) {
	path := c.Args().Get(0)
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || !c.IsSet("data") {
		return nil, err
	}
	float, err := readModel(path)
	if err != nil {
		return nil, err
	}
	return dataset.Open(float, c.StringSlice("data"), opts)
}
