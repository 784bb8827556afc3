package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"

	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/npy"
	"github.com/qtool-dev/qtool/ir"
	"github.com/urfave/cli/v2"
)

// metricFlag is how the Python package lends its user's function. For each model that is scored, qtool writes the outputs
// and labels to an .npz file in the folder, prints "metric: FILE" to standard error, and reads a line of JSON.
var metricFlag = &cli.StringFlag{Name: "metric-folder", Hidden: true}

func (c *call) ownMetric() func() compare.Accumulator {
	if !c.IsSet(metricFlag.Name) {
		return nil
	}
	answers := json.NewDecoder(os.Stdin)
	return func() compare.Accumulator { return &lentMetric{folder: c.String(metricFlag.Name), answers: answers} }
}

type lentMetric struct {
	folder  string
	answers *json.Decoder
	file    *os.File
	buffer  *bufio.Writer
	archive *npy.Writer
}

func (m *lentMetric) Add(sample *dataset.Sample, outputs map[string]ir.Tensor) (err error) {
	if m.file == nil {
		if m.file, err = os.CreateTemp(m.folder, "*.npz"); err != nil {
			return err
		}
		m.buffer = bufio.NewWriter(m.file)
		m.archive = npy.NewWriter(m.buffer)
	}
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		err = cmp.Or(err, m.archive.Append("output:"+name, outputs[name]))
	}
	switch {
	case sample.Boxes != nil:
		var rows []float64
		for _, b := range sample.Boxes {
			rows = append(rows, float64(b.Class), b.Left, b.Top, b.Right, b.Bottom)
		}
		return cmp.Or(err, m.archive.Append("boxes", ir.NewTensor(ir.Shape{len(sample.Boxes), 5}, rows)))
	case sample.Label >= 0 && len(sample.Target.Floats()) < 2:
		return cmp.Or(err, m.archive.Append("labels", ir.NewTensor(nil, []int64{int64(sample.Label)})))
	case sample.Target.Data != nil:
		return cmp.Or(err, m.archive.Append("labels", sample.Target))
	}
	return err
}

func (m *lentMetric) Result() (compare.Score, error) {
	defer os.Remove(m.file.Name())
	if err := cmp.Or(m.archive.Close(), m.buffer.Flush(), m.file.Close()); err != nil {
		return compare.Score{}, err
	}
	fmt.Fprintln(os.Stderr, "metric:", m.file.Name())
	score := compare.Score{Value: math.NaN()} // JSON has no NaN, so that is left out.
	if err := m.answers.Decode(&score); err != nil {
		return score, errors.Join(errors.New("the program that lends it gave no answer"), err)
	}
	return score, nil
}
