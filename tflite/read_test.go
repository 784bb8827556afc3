package tflite

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/ir"
)

// draft is the tables of a model that takes the RELU of a constant, for a test to change before they are written.
type draft struct {
	*builder
	model, code, op, constant, buffer fields
}

func (d draft) tables(all ...fields) offset { return tablesOf(d.builder, all, d.table) }

func build(edit func(d draft)) []byte {
	d := draft{builder: newBuilder(0, 0), model: fields{modelVersion: int32(schemaVersion)}, code: fields{codeNarrow: uint8(19)}}
	d.op = fields{operatorInputs: d.ints([]int{0}), operatorOutputs: d.ints([]int{1})}
	d.constant = fields{tensorShape: d.ints([]int{2}), tensorType: uint8(ir.Int8), tensorBuffer: int32(1)}
	d.buffer = fields{bufferData: list(d.builder, []byte{1, 2})}
	edit(d)
	d.model[modelSubgraphs] = d.tables(fields{subgraphTensors: d.tables(d.constant, fields{}), subgraphOperators: d.tables(d.op)})
	d.model[modelCodes], d.model[modelBuffers] = d.tables(d.code), d.tables(fields{}, d.buffer)
	d.FinishWithFileIdentifier(d.table(d.model), []byte(identifier))
	return d.FinishedBytes()
}

func (d draft) quantize(scales []float32, zeroPoints []int64, axis int32) {
	d.constant[tensorQuantization] = d.table(fields{quantScales: list(d.builder, scales), quantZeroPoints: list(d.builder, zeroPoints), quantAxis: axis})
}

func (d draft) options(code, tag uint8, options fields) {
	d.code[codeNarrow], d.op[operatorOptions], d.op[operatorOptions+1] = code, tag, d.table(options)
}

func wantError(t *testing.T, data []byte, want string) {
	t.Helper()
	if _, err := Read(data); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got  %v\nwant %s", err, want)
	}
}

func TestReadsWhatOtherWritersDo(t *testing.T) {
	for want, edit := range map[string]func(d draft){
		"RELU(int8[2]{1, 2})":                func(draft) {},
		"RELU(int8[2]{84, 70})":              func(d draft) { delete(d.buffer, bufferData); d.buffer[1], d.buffer[2] = int64(4), int64(2) },
		"int8[2]<1:3, 2:3, axis=0>{1, 2}":    func(d draft) { d.quantize([]float32{1, 2}, []int64{3}, 3) },
		"RELU(int8[2]{1, 2})\n":              func(d draft) { d.options(19, 22, fields{}) },
		"int8[?2]":                           func(d draft) { d.constant[tensorDynamicShape] = d.ints([]int{-1}) },
		"ADD(%0, %0, pot_scale_int16=false)": func(d draft) { d.code[codeNarrow], d.op[operatorInputs] = uint8(0), d.ints([]int{0, 0}) },
		"RELU(int32[]{860636756})": func(d draft) { // Out of line, at an odd place, and with a scale that means nothing.
			d.constant[tensorShape], d.constant[tensorType] = d.ints(nil), uint8(ir.Int32)
			d.quantize([]float32{0}, []int64{0}, 0)
			delete(d.buffer, bufferData)
			d.buffer[1], d.buffer[2] = int64(4), int64(4)
		},
	} {
		if got := ir.Format(read(t, build(edit))); !strings.Contains(got, want) {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, edit := range map[string]func(d draft){
		"format version 4":                               func(d draft) { d.model[modelVersion] = int32(4) },
		"function 0: op 0, STABLEHLO_CASE":               func(d draft) { d.code[codeWide] = int32(209) },
		"the operator code 999 is unknown":               func(d draft) { d.code[codeWide] = int32(999) },
		"op 0: it refers to operator code 1":             func(d draft) { d.op[operatorCode] = int32(1) },
		"op 0: it refers to tensor 2, but there are 2":   func(d draft) { d.op[operatorInputs] = d.ints([]int{2}) },
		"tensor 0: it refers to buffer 2":                func(d draft) { d.constant[tensorBuffer] = int32(2) },
		"the element type 99 is unknown":                 func(d draft) { d.constant[tensorType] = uint8(99) },
		"its data are in another file":                   func(d draft) { d.constant[tensorExternal] = int32(1) },
		"holds 2 bytes; int8[3] wants 3":                 func(d draft) { d.constant[tensorShape] = d.ints([]int{3}) },
		"custom or has several axes":                     func(d draft) { d.constant[tensorQuantization] = d.table(fields{quantDetails: uint8(3)}) },
		"SOFTMAX has an unknown option (table 9, slot 1": func(d draft) { d.options(25, 9, fields{1: true}) },
		"SOFTMAX has an unknown option (table 8, slot 0": func(d draft) { d.options(25, 8, fields{0: true}) },
		"it refers to padding 2":                         func(d draft) { d.options(17, 5, fields{0: uint8(2)}) },
		"it refers to function 1":                        func(d draft) { d.options(119, 93, fields{0: int32(1)}) },
		"cut short":                                      func(d draft) { delete(d.buffer, bufferData); d.buffer[1], d.buffer[2] = int64(8), int64(1<<62) },
		"unfolds to more than 32 times its size": func(d draft) {
			long := d.table(fields{pairName: d.CreateString(strings.Repeat("x", 1<<14))})
			d.model[modelMetadata] = d.CreateVectorOfTables(slices.Repeat([]offset{long}, 1<<12))
		},
	} {
		wantError(t, build(edit), want)
	}
	wantError(t, nil, "the file is empty")
	wantError(t, []byte("version https://git-lfs.github.com"), "`git lfs pull` fetches the file")
	wantError(t, []byte("<!DOCTYPE html>"), `no .tflite model: it begins with "<!DOCTYPE`)
	if _, err := ReadFile("testdata"); err == nil || !strings.Contains(err.Error(), "testdata is a folder") {
		t.Errorf("reading a folder gave %v", err)
	}
}

func TestOverlappingBuffersAreRefused(t *testing.T) {
	overlapping := func(step int) []byte {
		d := draft{builder: newBuilder(0, 0)}
		list(d.builder, make([]byte, 1<<17))
		var buffers []fields
		for i := range 1 << 10 {
			buffers = append(buffers, fields{bufferOffset: int64(8 + i*step), bufferOffset + 1: int64(1 << 16)})
		}
		root := fields{modelVersion: int32(schemaVersion), modelSubgraphs: d.tables(fields{}), modelBuffers: d.tables(buffers...)}
		d.FinishWithFileIdentifier(d.table(root), []byte(identifier))
		return d.FinishedBytes()
	}
	read(t, overlapping(0))
	wantError(t, overlapping(1), "unfolds to more than 32 times its size")
}

func TestLimitOnAppendedFiles(t *testing.T) {
	defer func(limit int) { MaxAppendedBytes = limit }(MaxAppendedBytes)
	data := encode(t, everything(t))
	wantError(t, bytes.Replace(data, []byte("cat\n"), []byte("bat\n"), 1), `the appended file "labels.txt" is damaged`)
	MaxAppendedBytes = 7
	wantError(t, data, "the appended files take more than the limit")
}
