package tflite

import (
	"bytes"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/ir"
)

// survives checks that damaged data give an error, or else a module that comes back the same from text and from a file,
// and that can be described and canonicalized.
func survives(t *testing.T, data []byte) {
	m, err := Read(data)
	if err != nil {
		return
	}
	wantSame(t, golden.Parse(t, ir.Format(m)), m)
	if file, err := Encode(m); err == nil && !bytes.Equal(file, encode(t, read(t, file))) {
		t.Errorf("a second round gave other bytes for\n%s", ir.Format(m))
	}
	Use(t, m)
}

// Use is set by the external tests, since what it calls imports this package.
var Use func(*testing.T, *ir.Module)

// smallModels encodes the cases of the passes, which between them reach every rule.
func smallModels(t testing.TB) (files [][]byte) {
	for _, text := range golden.Inputs(t, "../internal/rewrite/testdata/canonical/*.txtar") {
		files = append(files, encode(t, golden.Parse(t, text)))
	}
	text, err := os.ReadFile("../ir/testdata/stablehlo.qir")
	if err != nil {
		t.Fatal(err)
	}
	return append(files, encode(t, golden.Parse(t, string(text))))
}

func TestDamagedFiles(t *testing.T) {
	m := everything(t)
	m.Files, m.Metadata = nil, []ir.Blob{description()}
	whole := encode(t, m)
	for size := range len(whole) - bufferAlignment { // The last bytes may be padding.
		if _, err := Read(whole[:size]); err == nil {
			t.Fatalf("the first %d of %d bytes were accepted", size, len(whole))
		}
	}
	random := rand.New(rand.NewPCG(1, 1))
	files := append(smallModels(t), whole, whole, whole, whole)
	for i := range 2000 {
		data := bytes.Clone(files[i%len(files)])
		for range 1 + random.IntN(3) {
			data[random.IntN(len(data))] = []byte{0, 1, 0x7f, 0xff, byte(random.Uint32())}[random.IntN(5)]
		}
		survives(t, data)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(encode(f, everything(f)))
	f.Add(build(func(d draft) { d.quantize([]float32{1, 2}, []int64{0, 0}, 0) }))
	for _, file := range smallModels(f) {
		f.Add(file)
	}
	f.Fuzz(survives)
}
