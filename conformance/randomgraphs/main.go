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
	flag.Parse()
	for seed := *first; seed < *first+*count; seed++ {
		if err := write(seed, filepath.Join(*folder, fmt.Sprint(seed))); err != nil {
			log.Fatalf("seed %d: %v", seed, err)
		}
	}
}

func write(seed uint64, stem string) error {
	g := randomgraph.New(seed, randomgraph.Small)
	var samples bytes.Buffer
	archive := npy.NewWriter(&samples)
	float, err := tflite.Encode(g.Module)
	for name, array := range g.Samples {
		err = errors.Join(err, archive.Add(name, array))
	}
	err = errors.Join(err, archive.Close())
	err = errors.Join(err, os.WriteFile(stem+"-float.tflite", float, 0o644), os.WriteFile(stem+".npz", samples.Bytes(), 0o644))
	if err != nil {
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
