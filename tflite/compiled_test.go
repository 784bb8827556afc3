package tflite

import (
	"bytes"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/qtool-dev/qtool/internal/flexmap"
	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/ir"
)

const program, programStart = "the program for the NPU", 3 * 512

// dispatching returns a model laid out as LiteRT's compiler does it.
func dispatching(t *testing.T) []byte {
	// The FlatBuffers library for Python wrote this map of bytecode_offset, bytecode_size and name.
	options, _ := hex.DecodeString("62797465636f64655f6f66667365740062797465636f64655f73697a65006e616d65000000000000030000002c" +
		"00000020000000160000000c00000004000000030000000000000000000000280000000a0a140f2601")
	if !flexmap.Set(options, bytecodeOffset, programStart) || !flexmap.Set(options, bytecodeSize, uint64(len(program))) {
		t.Fatal("the options cannot be set")
	}
	file := build(func(d draft) {
		d.code[codeNarrow], d.code[codeCustom], d.op[operatorCustom] = uint8(32), d.CreateString(dispatchOp), list(d.builder, options)
	})
	return append(append(file, make([]byte, programStart-len(file))...), program...)
}

func TestBytecodeMovesWithItsOffset(t *testing.T) {
	m := read(t, dispatching(t))
	f := m.Funcs[0]
	twin := *f.Ops[0]
	twin.Outputs = []*ir.Value{{}}
	f.Ops, m.Description, m.Files = append(f.Ops, &twin), strings.Repeat("long", 1000), []ir.Blob{{Name: "labels", Data: []byte("cat")}}
	file := encode(t, golden.Parse(t, ir.Format(m)))
	again := read(t, file)
	for _, op := range again.Funcs[0].Ops {
		numbers, _ := flexmap.Numbers(op.CustomOptions)
		if at := int(numbers[bytecodeOffset]); at%512 != 0 || !bytes.HasPrefix(file[at:], []byte(program)) {
			t.Errorf("the options point at %d, and the program is at %d", at, bytes.Index(file, []byte(program)))
		}
	}
	if bytes.Count(file, []byte(program)) != 1 || len(again.Files) != 1 || len(m.Lost)+len(again.Lost) > 0 {
		t.Errorf("got %d copies, the files %v, and the warnings %q and %q", bytes.Count(file, []byte(program)), again.Files, m.Lost, again.Lost)
	}
}

func TestMissingBytecodeIsRefused(t *testing.T) {
	wantError(t, dispatching(t)[:programStart], "op 0: its NPU bytecode is missing")
	m := read(t, dispatching(t))
	m.Funcs[0].Ops[0].Bytecode = nil
	if _, err := Encode(m); err == nil || !strings.Contains(err.Error(), "has 0 bytes of bytecode") {
		t.Errorf("got %v", err)
	}
}

func TestCustomVersionsAndNamelessMetadataAreKept(t *testing.T) {
	file := encode(t, golden.Parse(t, ir.Format(read(t, build(func(d draft) {
		d.code[codeNarrow], d.code[codeCustom], d.code[codeVersion] = uint8(32), d.CreateString("TransformLandmarks"), int32(2)
		d.model[modelNameless] = d.ints([]int{1})
		d.model[modelMetadata] = d.tables(fields{pairName: d.CreateString("reduced_precision_support")})
	})))))
	root := newSource(file).root()
	nameless := root.children(modelBuffers)[root.ints(modelNameless)[0]].bytes(bufferData)
	got := []any{root.children(modelCodes)[0].int(codeVersion), nameless, root.children(modelMetadata)[0].text(pairName)}
	if diff := cmp.Diff([]any{2, []byte{1, 2}, "reduced_precision_support"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestWhatIsLostIsTold(t *testing.T) {
	plain := func() []byte { return build(func(draft) {}) }
	withFile := func(model []byte, contents string) []byte {
		file := bytes.NewBuffer(bytes.Clone(model))
		if err := writeArchive(file, len(model), []ir.Blob{{Name: "labels", Data: []byte(contents)}}); err != nil {
			t.Fatal(err)
		}
		return file.Bytes()
	}
	signed := append(plain(), "a signature of the file's bytes"...)
	zipped, signedAndZipped := withFile(plain(), "cat"), withFile(signed, "")
	for _, c := range []struct {
		file []byte
		want string
	}{
		{append(plain(), make([]byte, 100)...), ""},
		{zipped, ""},
		{signed, "the 31 bytes that follow"},
		{signedAndZipped, "the 31 bytes that follow"},
		{zipped[:len(zipped)-30], "no sound zip archive"},
		{build(func(d draft) { d.op[operatorSlots] = int32(1) }), "an op has a field"},
		{build(func(d draft) { d.model[modelSlots] = int32(1) }), "the model has a field"},
		{withMetadata("OfflineMemoryAllocation", []byte{1}), "plan the arena itself"},
		{withMetadata("min_runtime_version", []byte{1}), ""},
	} {
		if got := strings.Join(read(t, c.file).Lost, "\n"); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
