package tflite

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// everything returns a module that uses all that a file can hold.
func everything(t testing.TB) *ir.Module {
	text, err := os.ReadFile("../ir/testdata/version1.qir")
	if err != nil {
		t.Fatal(err)
	}
	m := golden.Parse(t, string(text))
	m.Normalization, m.Labels = nil, nil
	return m
}

func encode(t testing.TB, m *ir.Module) []byte {
	t.Helper()
	data, err := Encode(m)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func read(t testing.TB, data []byte) *ir.Module {
	t.Helper()
	m, err := Read(data)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func wantSame(t *testing.T, got, want *ir.Module) {
	t.Helper()
	if diff := cmp.Diff(ir.Format(want), ir.Format(got)); diff != "" {
		t.Error(diff)
	}
}

func TestEverythingSurvives(t *testing.T) {
	data := encode(t, everything(t))
	wantSame(t, read(t, data), everything(t))
	if !bytes.Equal(data, encode(t, read(t, data))) {
		t.Error("a second round gave other bytes")
	}
}

// The stored samples have each version of qtool's own metadata, and are never written again.
func TestStoredSamples(t *testing.T) {
	for path, want := range map[string][]*ir.Origin{
		"testdata/origins1.tflite": {{Name: "x", Shift: []float32{1, 1}}, {Name: "dense/out", Scale: []float32{2, 0.5, 2, 0.5}, Shift: []float32{1, 2, 3, 4}}},
		"testdata/origins2.tflite": {{Name: "x", Turned: 4, Centered: true}, {Name: "keys", Scale: []float32{2, 0.5, 2, 0.5}, Turned: 2}},
	} {
		m, err := ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, []*ir.Origin{m.Funcs[0].Inputs[0].Origin, m.Funcs[0].Outputs[0].Origin}); diff != "" {
			t.Error(path, diff)
		}
	}
}

func TestEveryOptionSurvives(t *testing.T) {
	for _, row := range ops.All() {
		calls, listed := row.Calls()
		if row.Options == nil || (calls > 0 || listed) && !row.Has(ops.Combines) {
			continue
		}
		x := &ir.Value{}
		op := &ir.Op{Kind: row.Name, Options: ir.Options{}}
		for range row.Operands {
			op.Inputs = append(op.Inputs, x)
		}
		for range row.MinOutputs {
			op.Outputs = append(op.Outputs, &ir.Value{})
		}
		for slot, field := range row.Fields() {
			if field.Default != nil {
				op.Options[field.Name] = unusual(field, slot)
			}
		}
		m := &ir.Module{Funcs: []*ir.Func{{Inputs: []*ir.Value{x}, Ops: []*ir.Op{op}}}}
		if m.Funcs = append(m.Funcs, &ir.Func{}); row.Has(ops.Combines) {
			op.Calls = m.Funcs[1:]
		}
		if diff := cmp.Diff(op.Options, read(t, encode(t, m)).Funcs[0].Ops[0].Options); diff != "" {
			t.Errorf("%s: %s", row.Name, diff)
		}
	}
}

// unusual returns a value that is not the field's default, nor that of a field in another slot.
func unusual(field ops.Field, slot int) any {
	if field.Enum != nil {
		return field.Enum[len(field.Enum)-1]
	}
	return map[ops.Wire]any{
		ops.Bool: field.Default != true, ops.Int: -2 - slot, ops.Long: 1<<40 + slot, ops.Float: float32(slot) + 0.5,
		ops.String: fmt.Sprint(slot), ops.Bytes: []byte{1}, ops.Ints: []int{slot, -1}, ops.Floats: []float32{0.5},
		ops.Longs: []int{slot, -1 << 40},
	}[field.Wire]
}

func TestEqualDataAreStoredOnceAndAligned(t *testing.T) {
	const constant = "int8[256,64]<%s, axis=0>{%d}"
	scales := strings.Repeat("0.5, ", 255) + "0.5"
	m := golden.Parse(t, fmt.Sprintf("func f() { return int8[3]{1}, "+constant+", "+constant+", "+constant+" }", scales, 1, scales, 1, scales, 2))
	data := encode(t, m)
	if most := 2*256*64 + 256*12 + 512; len(data) > most {
		t.Errorf("the file has %d bytes, want at most %d", len(data), most)
	}
	for _, buffer := range newSource(data).root().children(modelBuffers) {
		if at, _ := buffer.elements(bufferData, 1); at%bufferAlignment != 0 {
			t.Errorf("a buffer starts at %d", at)
		}
	}
}

func TestBigWeightsAreCopiedOnceAndThenMapped(t *testing.T) {
	const size = 8 << 20
	weights := &ir.Value{Tensor: ir.NewTensor(ir.Shape{size}, make([]int8, size))}
	weights.Data[size-1] = 7
	m := &ir.Module{Funcs: []*ir.Func{{Outputs: []*ir.Value{weights}}}, Files: []ir.Blob{{Name: "a", Data: make([]byte, 1000)}}}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	data := encode(t, m)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > size*5/4 {
		t.Errorf("encoding %d bytes allocated %d", size, allocated)
	}
	err := Write(io.Discard, m)
	before = after
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; err != nil || allocated > size*5/4 {
		t.Errorf("writing %d bytes allocated %d, and gave %v", size, allocated, err)
	}
	path := filepath.Join(t.TempDir(), "big.tflite")
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
	if m, err := ReadFile(path); err != nil || !bytes.Equal(m.Funcs[0].Outputs[0].Data, weights.Data) {
		t.Errorf("reading it back: %v", err)
	}
}

func TestAppendedFilesCanBeMappedInPlace(t *testing.T) {
	data := encode(t, everything(t))
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	if at, _ := archive.File[0].DataOffset(); !bytes.HasPrefix(data[at:], []byte("cat\ndog\n")) {
		t.Errorf("the first member is not stored plainly at %d", at)
	}
}
