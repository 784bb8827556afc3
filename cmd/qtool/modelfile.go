package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/cmd/qtool/internal/bundle"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/inputfile"
	"github.com/qtool-dev/qtool/internal/language"
	"github.com/qtool-dev/qtool/internal/memory"
	"github.com/qtool-dev/qtool/internal/suggest"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/tflite"
)

// modelFile is a model, and the bundle that it came in, if any.
type modelFile struct {
	*ir.Module
	path string
	// fileBytes is the size of the file, and bytes that of the model in it.
	fileBytes, bytes int
	bundle           *bundle.Bundle
	section          *bundle.Section
	// embedders holds, by name, the sections that have been joined to the module.
	embedders map[string]*ir.Module
}

// readModel reads a .tflite file, or the model of a bundle that --section names.
func (c *call) readModel(path string) (*modelFile, error) {
	data, err := inputfile.Map(path)
	if err != nil {
		return nil, cmp.Or(unconverted(path, nil), err)
	}
	if allowed.Load().Cap { // ulimit -v counts the mapping.
		allow(memory.Available())
	}
	f := &modelFile{path: path, fileBytes: len(data), bytes: len(data)}
	switch f.bundle, err = bundle.Read(data); {
	case err != nil:
	case f.bundle != nil:
		err = f.readSection(c.String("section"))
	case c.IsSet("section") && c.NArg() == 1:
		return nil, usageError("%s is no bundle, so --section has nothing to choose from", path)
	default:
		f.Module, err = tflite.Read(data)
	}
	if err != nil {
		return nil, cmp.Or(unconverted(path, data), fmt.Errorf("%s: %w", path, err))
	}
	if commands[c.name].flag("data") != nil { // Tokens reach a decoder through its embedders.
		err = f.joinEmbedders()
	}
	if graph.AsDecoder(f.Module) != nil && os.Getenv("GOGC") == "" {
		const growth = 15 // percent. Its heap is a few large arrays, which cost nothing to collect and much to keep.
		debug.SetGCPercent(growth)
	}
	c.model = cmp.Or(c.model, f)
	return f, err
}

func (f *modelFile) readSection(name string) (err error) {
	names := f.bundle.Names()
	if name == "" && len(names) == 1 {
		name = names[0]
	}
	switch f.section = f.bundle.Model(cmp.Or(name, bundle.Decoder)); {
	case len(names) == 0:
		return errors.New("the bundle holds no .tflite model")
	case f.section == nil:
		return fmt.Errorf("the bundle holds the models %s; choose one with --section%s", strings.Join(names, ", "), suggest.Hint(name, names))
	}
	f.bytes = len(f.section.Data)
	f.Module, err = readSection(f.section)
	return err
}

func readSection(s *bundle.Section) (*ir.Module, error) {
	m, err := tflite.Read(s.Data)
	if err != nil {
		return nil, fmt.Errorf("in its section %s: %w", s.Name, err)
	}
	return m, nil
}

func (f *modelFile) joinEmbedders() error {
	d := graph.AsDecoder(f.Module)
	if f.bundle == nil || d == nil {
		return nil
	}
	f.embedders = map[string]*ir.Module{}
	for _, input := range d.Step.Inputs {
		if s := f.bundle.Model(language.Embedders[input.Name]); s != nil {
			embedder, err := readSection(s)
			if err != nil {
				return fmt.Errorf("%s: %w", f.path, err)
			}
			f.Module, f.embedders[s.Name], f.bytes = language.Join(f.Module, s.Name, embedder), embedder, f.bytes+len(s.Data)
		}
	}
	return nil
}

func hasExtension(path string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

// readModelOrText reads IR text from a .qir file, and a model from any other.
func (c *call) readModelOrText(path string) (*modelFile, error) {
	if !hasExtension(path, ".qir") {
		return c.readModel(path)
	}
	m, err := inputfile.Decode(path, ir.Parse)
	return &modelFile{Module: m, path: path}, err
}

// goesInBundle reports whether an output is to be the bundle again, with its model replaced. Its name decides.
func (f *modelFile) goesInBundle(output string) (bool, error) {
	switch own := strings.ToLower(filepath.Ext(f.path)); {
	case !hasExtension(output, ".litertlm", ".task"):
	case f.bundle == nil:
		return false, usageError("%s would be a .tflite model, whatever its name, since qtool makes no new bundles; give it that extension", output)
	case hasExtension(f.path, ".litertlm", ".task") && !hasExtension(output, own):
		return false, usageError("%s would be a %s file, whatever its name, since qtool converts no bundles; give it that extension", output, own)
	}
	return f.bundle != nil && !hasExtension(output, ".tflite", ".qir"), nil
}

// writeModel writes the module as IR text to a .qir file, and otherwise as a model or in its bundle.
func (c *call) writeModel(path string, f *modelFile) error {
	bundled, err := f.goesInBundle(path)
	if err != nil {
		return err
	}
	return c.writeFile(path, func(w io.Writer) (err error) {
		switch {
		case hasExtension(path, ".qir"):
			_, err = io.WriteString(w, ir.Format(f.Module))
		case !bundled:
			err = tflite.Write(w, f.Module)
		default:
			if f.section.Data, err = encode(f.Module); err == nil {
				err = f.bundle.Write(w)
			}
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return nil
	})
}

func encode(m *ir.Module) ([]byte, error) {
	data, _, err := inputfile.Spill(graph.ConstantBytes(m), func(w io.Writer) error { return tflite.Write(w, m) })
	return data, err
}
