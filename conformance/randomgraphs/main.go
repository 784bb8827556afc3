// Command randomgraphs writes seeded random models, their samples and their quantized forms, for the conformance suite.
//
// It prints one line of JSON for each seed.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/qtool-dev/qtool/internal/atomicfile"
	"github.com/qtool-dev/qtool/internal/npy"
	"github.com/qtool-dev/qtool/internal/randomgraph"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/tflite"
)

func main() {
	first, count := flag.Uint64("first", 0, "the first seed"), flag.Uint64("count", 1, "how many seeds")
	folder := flag.String("o", ".", "the folder for SEED-float.tflite, SEED.npz and SEED.tflite")
	transformers := flag.Bool("transformers", false, "in place of those, write STYLE-float.tflite and STYLE.npz for each small transformer")
	decoders := flag.String("decoders", "", "in place of those, write the small language models, or that of a billion weights: `small|billion`")
	flag.Parse()
	if *decoders != "" {
		styles := map[string]map[string]randomgraph.DecoderStyle{"small": randomgraph.DecoderStyles, "billion": {"billion": randomgraph.Billion}}
		for name, style := range styles[*decoders] {
			if err := saveDecoder(style, filepath.Join(*folder, name)); err != nil {
				log.Fatalf("%s: %v", name, err)
			}
		}
		return
	}
	if *transformers {
		for name, style := range randomgraph.Styles {
			if err := save(randomgraph.Transformer(style, 96), filepath.Join(*folder, name)); err != nil {
				log.Fatalf("%s: %v", name, err)
			}
		}
		return
	}
	for seed := *first; seed < *first+*count; seed++ {
		if err := write(seed, filepath.Join(*folder, fmt.Sprint(seed))); err != nil {
			log.Fatalf("seed %d: %v", seed, err)
		}
	}
}

func save(g randomgraph.Graph, stem string) error {
	var samples bytes.Buffer
	archive := npy.NewWriter(&samples)
	err := saveModel(g.Module, stem+"-float.tflite")
	for name, array := range g.Samples {
		err = errors.Join(err, archive.Add(name, array))
	}
	err = errors.Join(err, archive.Close())
	return errors.Join(err, os.WriteFile(stem+".npz", samples.Bytes(), 0o644))
}

func saveModel(m *ir.Module, path string) error {
	return atomicfile.Write(path, func(w io.Writer) error { return tflite.Write(w, m) })
}

func saveDecoder(style randomgraph.DecoderStyle, stem string) (err error) {
	model, embedder := randomgraph.Decoder(style)
	if embedder != nil {
		err = saveModel(embedder, stem+"-embedder.tflite")
	}
	return errors.Join(err, save(randomgraph.Graph{Module: model, Samples: map[string]ir.Tensor{"tokens": style.Texts(72, 128)}}, stem))
}

func write(seed uint64, stem string) error {
	g := randomgraph.New(seed, randomgraph.Small)
	if err := save(g, stem); err != nil {
		return err
	}
	result, err := g.Quantize(context.Background(), randomgraph.Options(seed))
	if err != nil {
		return err
	}
	line := map[string]any{
		"seed": seed, "degenerate": g.Degenerate, "scheme": result.Scheme, "target": result.Target,
		"exceptions": result.Exceptions, "missed": result.Missed,
	}
	return errors.Join(os.WriteFile(stem+".tflite", result.Model, 0o644), json.NewEncoder(os.Stdout).Encode(line))
}
