package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/qtool-dev/qtool/internal/inputfile"
	"github.com/qtool-dev/qtool/internal/memory"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/tflite"
)

// readSized reads a model, and gives the size of its file.
func readSized(path string) (m *ir.Module, bytes int, err error) {
	data, err := inputfile.Map(path)
	if err != nil {
		return nil, 0, err
	}
	if allowed.Load().Cap { // ulimit -v counts the mapping.
		allow(memory.Available())
	}
	if m, err = tflite.Read(data); err != nil {
		return nil, 0, fmt.Errorf("%s: %w", path, err)
	}
	return m, len(data), nil
}

func readModel(path string) (*ir.Module, error) {
	m, _, err := readSized(path)
	return m, err
}

func isText(path string) bool { return strings.EqualFold(filepath.Ext(path), ".qir") }

// readModelOrText reads IR text from a .qir file, and a TFLite model from any other.
func readModelOrText(path string) (*ir.Module, error) {
	if !isText(path) {
		return readModel(path)
	}
	return inputfile.Decode(path, ir.Parse)
}

// writeModelOrText writes IR text to a .qir file, and a TFLite model to any other.
func (c *call) writeModelOrText(path string, m *ir.Module) error {
	if isText(path) {
		return c.writeBytes(path, []byte(ir.Format(m)))
	}
	data, err := tflite.Encode(m)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return c.writeBytes(path, data)
}
