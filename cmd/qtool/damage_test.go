package main

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/qtool-dev/qtool/tflite"
)

// TestDamagedModels gives 500 truncated or corrupted models to each command that reads one. A command must write
// a sound output, or else return an error and write nothing. A panic or a hang fails the test too.
func TestDamagedModels(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs 2,500 commands")
	}
	here, err := os.Getwd()
	must(t, err)
	testdata := filepath.Join(here, "../../testdata")
	t.Chdir(t.TempDir())
	silence(t)
	must(t, execute(t.Context(), []string{"opt", testdata + "/stream/model.qir", "-o", "stream.tflite"}))
	must(t, execute(t.Context(), []string{"opt", here + "/testdata/looped.qir", "-o", "looped.tflite"}))
	originals := append(slices.Repeat([]original{
		readOriginal(t, "stream.tflite", testdata+"/stream/calibration.csv"),
		readOriginal(t, "looped.tflite", "random"),
	}, 8), readOriginal(t, testdata+"/fashion/model.tflite", "random")) // It takes ten times as long as the others.
	succeeded := map[string]int{}
	for seed := range 500 {
		original := originals[seed%len(originals)]
		path := fmt.Sprint(seed, ".tflite")
		must(t, os.WriteFile(path, original.damaged(uint64(seed)), 0o666))
		samples := []string{"--data", original.samples, "--limit", "4", "--max-loop-steps", "1000", "--max-tensor-bytes", "1000000"}
		for _, args := range [][]string{
			{"inspect", path},
			{"opt", path, "--pass", "canonicalize", "-o", "out.tflite"},
			append([]string{"quantize", path, "-o", "out.tflite"}, samples...),
			append([]string{"run", path, "-o", "out.npz"}, samples...),
			append([]string{"compare", original.path, path}, samples...),
		} {
			t.Run(fmt.Sprint(seed, "/", args[0]), func(t *testing.T) {
				if tryDamaged(t, args) {
					succeeded[args[0]]++
				}
			})
		}
	}
	for command, count := range succeeded {
		if count < 25 || count > 475 {
			t.Errorf("%s took %d of the 500 models, so the damage is too heavy or too light to test it", command, count)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// silence drops what the commands print.
func silence(t *testing.T) {
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	must(t, err)
	stdout, stderr := os.Stdout, os.Stderr
	os.Stdout, os.Stderr = null, null
	t.Cleanup(func() {
		os.Stdout, os.Stderr = stdout, stderr
		null.Close()
	})
}

var awkwardWords = []uint32{0, 1, 2, 3, 255, 1 << 16, math.MaxInt32, 1 << 31, math.MaxUint32}

// damaged cuts the model short, or changes a few words of its tables.
func (o original) damaged(seed uint64) []byte {
	file, random := slices.Clone(o.file), rand.New(rand.NewPCG(seed, 0))
	if random.IntN(10) == 0 {
		return file[:random.IntN(len(file))]
	}
	for range 1 + random.IntN(2) {
		switch word := file[o.tables[random.IntN(len(o.tables))]:][:4]; random.IntN(4) {
		case 0:
			binary.LittleEndian.PutUint32(word, awkwardWords[random.IntN(len(awkwardWords))])
		case 1:
			word[0] += byte(random.IntN(9) - 4)
		case 2:
			word[random.IntN(4)] ^= 1 << random.IntN(8)
		default:
			word[random.IntN(4)] = byte(random.Uint32())
		}
	}
	return file
}

// original is a sound model. Its tables are the offsets of the words that lie outside its weights.
type original struct {
	path, samples string
	file          []byte
	tables        []int
}

func readOriginal(t *testing.T, path, samples string) original {
	file, err := os.ReadFile(path)
	must(t, err)
	m, err := tflite.Read(slices.Clone(file))
	must(t, err)
	weight := make([]bool, len(file))
	for _, v := range m.Values() {
		if start := bytes.Index(file, v.Data); len(v.Data) > 32 {
			copy(weight[start:], slices.Repeat([]bool{true}, len(v.Data)))
		}
	}
	o := original{path: path, samples: samples, file: file}
	for at := 0; at+4 <= len(file); at += 4 {
		if !weight[at] {
			o.tables = append(o.tables, at)
		}
	}
	return o
}

// tryDamaged runs a command, checks what it leaves, and reports whether it succeeded.
func tryDamaged(t *testing.T, args []string) bool {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	failure := execute(ctx, args)
	must(t, ctx.Err())
	if failure != nil && strings.Contains(failure.Error(), "malformed model") {
		t.Errorf("it took the model, and then spoiled it: %v", failure)
	}
	at := slices.Index(args, "-o")
	if at < 0 {
		return failure == nil
	}
	output := args[at+1]
	defer os.Remove(output)
	written, err := os.ReadFile(output)
	switch {
	case failure != nil && err == nil:
		t.Errorf("it left an output, and failed: %v", failure)
	case failure != nil:
	case strings.HasSuffix(output, ".npz"):
		_, err = zip.NewReader(bytes.NewReader(written), int64(len(written)))
		must(t, err)
	default:
		_, err = tflite.Read(written)
		must(t, err)
	}
	return failure == nil
}
