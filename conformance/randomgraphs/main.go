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
	"log"
	"os"
	"path/filepath"

	"github.com/qtool-dev/qtool/internal/npy"
	"github.com/qtool-dev/qtool/internal/randomgraph"
	"github.com/qtool-dev/qtool/tflite"
)

func main() {
	first, count := flag.Uint64("first", 0, "the first seed"), flag.Uint64("count", 1, "how many seeds")
	folder := flag.String("o", ".", "the folder for SEED-float.tflite, SEED.npz and SEED.tflite")
	transformers := flag.Bool("transformers", false, "in place of those, write STYLE-float.tflite and STYLE.npz for each small transformer")
	flag.Parse()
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
	float, err := tflite.Encode(g.Module)
	for name, array := range g.Samples {
		err = errors.Join(err, archive.Add(name, array))
	}
	err = errors.Join(err, archive.Close())
	return errors.Join(err, os.WriteFile(stem+"-float.tflite", float, 0o644), os.WriteFile(stem+".npz", samples.Bytes(), 0o644))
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
