package tflite

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/ir"
)

const futureText, futureNumber, describedCustom = 20, 21, 9

// richDescription has two fields of the future in each table, and so many bytes between its subgraph and its ports.
func richDescription(distance int) ir.Blob {
	d := draft{builder: newBuilder(0, 0)}
	future := func(f fields) fields {
		f[futureText], f[futureNumber] = d.CreateString("new"), int64(7)
		return f
	}
	floats := func(x ...float32) offset { return list(d.builder, x) }
	file := func(name string, kind uint8) fields {
		return future(fields{fileName: d.CreateString(name), fileKind: kind})
	}
	options := d.table(future(fields{normalizationMean: floats(128), normalizationStd: floats(64)}))
	subgraph := fields{
		describedInputs: d.tables(future(fields{describedSteps: d.tables(fields{stepOptions: uint8(stepNormalization), stepOptions + 1: options})})),
		describedOutputs: d.tables(future(fields{
			describedName:  d.CreateString("y"),
			describedStats: d.table(future(fields{statsMax: floats(1, 2, 3), statsMin: floats(0)})),
			describedFiles: d.tables(file("all.txt", fileAxisLabels), file("two.txt", fileAxisLabels), file("all.txt", fileValueLabels)),
		})),
		describedOutputGroups: d.tables(future(fields{groupMembers: d.CreateVectorOfTables([]offset{d.CreateString("y")})})),
	}
	subgraph[describedCustom] = d.vector(bytes.Repeat([]byte{9}, distance), 1, 16)
	d.FinishWithFileIdentifier(d.table(future(fields{descriptionSubgraphs: d.tables(future(subgraph))})), []byte(descriptionIdentifier))
	return ir.Blob{Name: descriptionName, Data: d.FinishedBytes()}
}

// foldAndSplit changes the ports of a model whose output of three numbers has become one of one and one of two.
func foldAndSplit(t *testing.T, description ir.Blob) *ir.Module {
	m := golden.Parse(t, `func f(x: float32[1,2,2,3], h: float32[1,1], g: float32[1,2]) { return h, g }`)
	m.Metadata = []ir.Blob{description}
	m.Files = []ir.Blob{{Name: "all.txt", Data: []byte("a\nb\nc")}, {Name: "two.txt", Data: []byte("p\nq\n")}}
	sizes := []int{1, 2}
	ChangePorts(m, []PortChange{{Pixels: true}, {From: -1}, {From: -1}}, []PortChange{{Sizes: sizes, Axis: 1}, {Sizes: sizes, Axis: 1, Part: 1}})
	return m
}

func TestChangedPortsKeepAllElse(t *testing.T) {
	for _, distance := range []int{5, 65000, 200_000} {
		m := read(t, encode(t, foldAndSplit(t, richDescription(distance))))
		_, root := findDescription(m)
		subgraph := root.children(descriptionSubgraphs)[0]
		inputs, outputs := subgraph.children(describedInputs), subgraph.children(describedOutputs)
		group, stats := subgraph.children(describedOutputGroups)[0], outputs[1].child(describedStats)
		files := func(output table) (texts []string) {
			for _, file := range output.children(describedFiles) {
				texts = append(texts, file.text(fileName)+" "+string(appended(root.source, m.Files, file.text(fileName))))
			}
			return texts
		}
		want := []any{
			[]ir.Normalization{{Mean: []float32{0}, Std: []float32{1}}, {}, {}}, "h", "y_1", []string{"y_0", "y_1"}, []float32{2, 3}, []float32{0},
			[]string{"all_0.txt a\n", "all.txt a\nb\nc"}, []string{"all_1.txt b\nc\n", "two.txt p\nq\n", "all.txt a\nb\nc"},
		}
		got := []any{
			m.Normalization, inputs[1].text(describedName), outputs[1].text(describedName), group.texts(groupMembers),
			vector[float32](stats, statsMax), vector[float32](stats, statsMin), files(outputs[0]), files(outputs[1]),
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
		options := inputs[0].children(describedSteps)[0].child(stepOptions + 1)
		for i, kept := range []table{root, subgraph, inputs[0], options, outputs[0], outputs[1], stats, group, outputs[1].children(describedFiles)[0]} {
			if kept.text(futureText) != "new" || scalar[int64](kept, futureNumber, 0) != 7 || kept.field(futureNumber)%8 != 0 {
				t.Errorf("at a distance of %d, table %d lost its unknown fields", distance, i)
			}
		}
		if at, custom := subgraph.elements(describedCustom, 1); at%16 != 0 || bytes.Count(custom, []byte{9}) != distance {
			t.Errorf("%d custom bytes became %d, at %d", distance, len(custom), at)
		}
		if growth := len(m.Metadata[0].Data) - len(richDescription(distance).Data); distance != 65000 && growth > 8000 {
			t.Errorf("at a distance of %d, the description grew by %d bytes", distance, growth)
		}
	}
}

func TestDamagedDescriptionIsDroppedAloudWhenPortsChange(t *testing.T) {
	short := richDescription(5)
	short.Data = short.Data[:len(short.Data)/2]
	if m := foldAndSplit(t, short); len(m.Metadata) != 0 || len(m.Lost) != 1 {
		t.Errorf("got the metadata %v and the warnings %q", m.Metadata, m.Lost)
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		damaged := richDescription(5)
		damaged.Data[random.IntN(len(damaged.Data))] = []byte{0, 1, 0xff, byte(random.Uint32())}[random.IntN(4)]
		if m := foldAndSplit(t, damaged); len(m.Metadata)+len(m.Lost) != 1 {
			t.Fatalf("got the metadata %v and the warnings %q", m.Metadata, m.Lost)
		}
	}
}
