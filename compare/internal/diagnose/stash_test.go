package diagnose

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

func TestFiguresDoNotDependOnWhereActivationsWait(t *testing.T) {
	compile := func(body string) *runtime.Program {
		p, err := runtime.Compile(golden.Parse(t, "func main(x: float32[1,8]) {\n"+body+"\n z: float32[1,8] = MUL(y, y)\n return z\n}"), runtime.Options{})
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	float := compile("y: float32[1,8] = ADD(x, x)")
	quantized := compile("q: int8[1,8]<0.01> = QUANTIZE(x)\n r: int8[1,8]<0.03> = ADD(q, q)\n y: float32[1,8] = DEQUANTIZE(r)")
	values, random := make([]float32, 100*8), rand.New(rand.NewPCG(1, 2))
	for i := range values {
		values[i] = random.Float32()
	}
	data, err := dataset.FromTensors(float.Module(), map[string]ir.Tensor{"x": ir.NewTensor(ir.Shape{100, 8}, values)}, dataset.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer data.Close()
	figures := func() (text string) {
		d, err := Run(t.Context(), data[0], float, quantized, Loss{})
		if err != nil || len(d.Layers) != 3 {
			t.Fatal(d, err)
		}
		for _, l := range d.Layers {
			text += fmt.Sprintln(l.Name, l.Own, l.Accumulated, l.Effect)
		}
		return text
	}
	want := figures()
	defer func(was int) { mostHeld = was }(mostHeld)
	mostHeld = 40
	for _, folder := range []string{t.TempDir(), filepath.Join(t.TempDir(), "missing")} {
		t.Setenv("TMPDIR", folder)
		t.Setenv("TMP", folder)
		if got := figures(); got != want {
			t.Errorf("with %s, got\n%swant\n%s", folder, got, want)
		}
	}
}

func TestStashReportsWhatItLost(t *testing.T) {
	s := stash{held: mostHeld}
	p := s.put(ir.NewTensor(ir.Shape{2}, []float32{1, 2}))
	if p.Data != nil || s.file.Truncate(0) != nil {
		t.Fatal("the tensor is not in a file")
	}
	if s.get(p); s.close() == nil {
		t.Error("got no error")
	}
}
