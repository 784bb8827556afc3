package tflite

import (
	"bytes"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/ir"
)

// description normalizes the second input, and names a vocabulary and then labels for the output.
func description() ir.Blob {
	d := draft{builder: newBuilder(0, 0)}
	options := d.table(fields{normalizationMean: list(d.builder, []float32{1, 2, 3}), normalizationStd: list(d.builder, []float32{4})})
	file := func(name string, kind uint8) fields { return fields{fileName: d.CreateString(name), fileKind: kind} }
	subgraph := fields{
		describedInputs:  d.tables(fields{}, fields{describedSteps: d.tables(fields{stepOptions: uint8(stepNormalization), stepOptions + 1: options})}),
		describedOutputs: d.tables(fields{describedFiles: d.tables(file("vocabulary", 5), file("labels", fileAxisLabels))}),
	}
	d.FinishWithFileIdentifier(d.table(fields{descriptionSubgraphs: d.tables(subgraph)}), []byte(descriptionIdentifier))
	return ir.Blob{Name: descriptionName, Data: d.FinishedBytes()}
}

func described(t testing.TB, metadata ...ir.Blob) *ir.Module {
	m := golden.Parse(t, `func f(a: float32[], b: float32[3] origin("was", {}, {1, 2, 3})) { return b }`)
	m.Metadata = metadata
	m.Files = []ir.Blob{{Name: "vocabulary", Data: []byte("the\n")}, {Name: "labels", Data: []byte("\ufeffcat\r\n\ndog\n")}}
	return m
}

func TestNormalizationAndLabels(t *testing.T) {
	m := read(t, encode(t, described(t, description())))
	want := []any{[]ir.Normalization{{}, {Mean: []float32{1, 2, 3}, Std: []float32{4}}}, []string{"cat", "", "dog"}}
	if diff := cmp.Diff(want, []any{m.Normalization, m.Labels}); diff != "" {
		t.Error(diff)
	}
}

func TestDamagedDescriptionIsKeptAndSaysNothing(t *testing.T) {
	short := description()
	short.Data = short.Data[:len(short.Data)/2]
	m := read(t, encode(t, described(t, short)))
	if m.Normalization != nil || m.Labels != nil || !bytes.Equal(m.Metadata[0].Data, short.Data) {
		t.Errorf("got %v, %v and %v", m.Normalization, m.Labels, m.Metadata)
	}
}

func TestStaleMetadataIsDropped(t *testing.T) {
	kept := ir.Blob{Name: "author", Data: []byte("me")}
	m := read(t, encode(t, described(t, ir.Blob{Name: "OfflineMemoryAllocation", Data: []byte{1}}, kept)))
	if diff := cmp.Diff([]ir.Blob{kept}, m.Metadata); diff != "" {
		t.Error(diff)
	}
}

// withMetadata returns a model that has one entry, whose bytes are also its constant's.
func withMetadata(name string, data []byte) []byte {
	return build(func(d draft) {
		d.buffer[bufferData], d.constant[tensorShape] = list(d.builder, data), d.ints([]int{len(data)})
		d.model[modelMetadata] = d.tables(fields{pairName: d.CreateString(name), pairIndex: int32(1)})
	})
}

func TestOriginsOfOtherTensorsAreIgnored(t *testing.T) {
	for name, applies := range map[string]bool{"": true, "another": false} {
		m := read(t, withMetadata(originsName, encodeOrigins([]*ir.Value{{Name: name, Origin: &ir.Origin{Name: "was"}}})))
		if got := m.Funcs[0].Ops[0].Inputs[0].Origin; (got != nil) != applies {
			t.Errorf("an origin for the tensor %q gave %v", name, got)
		}
	}
}

func TestRepeatingOriginsAreStoredOnce(t *testing.T) {
	m := golden.Parse(t, "func f(x: float32[1,3000]) {}")
	origin := &ir.Origin{Scale: slices.Repeat([]float32{1, 2, 1}, 1000), Shift: slices.Repeat([]float32{5}, 3000)}
	m.Funcs[0].Inputs[0].Origin = origin
	data := encode(t, m)
	if diff := cmp.Diff(origin, read(t, data).Funcs[0].Inputs[0].Origin); diff != "" || len(data) > 500 {
		t.Errorf("the file has %d bytes\n%s", len(data), diff)
	}
}

func TestNewerOriginsGetAMessage(t *testing.T) {
	b := newBuilder(0, 0)
	b.Finish(b.table(fields{originsVersionSlot: int32(originsVersion + 1)}))
	wantError(t, withMetadata(originsName, b.FinishedBytes()), `metadata "qtool_origins": it has version 3`)
}

func FuzzMetadata(f *testing.F) {
	f.Add(description().Data)
	f.Add(encodeOrigins([]*ir.Value{{Origin: &ir.Origin{Name: "was"}}}))
	f.Add(encodeOrigins([]*ir.Value{{Origin: &ir.Origin{Name: "was", Turned: 2, Centered: true}}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		read(t, encode(t, described(t, ir.Blob{Name: descriptionName, Data: data})))
		survives(t, withMetadata(originsName, data))
	})
}
