package dataset_test

import (
	"encoding/binary"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/x448/float16"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/lists"
)

func stored(values any) string { return string(must(binary.Append(nil, binary.LittleEndian, values))) }

func noise[T int16 | int32 | int64 | float32 | float64](n int) []T {
	random := rand.New(rand.NewPCG(1, 2))
	return lists.Map(lists.Below(n), func(int) T { return T(40 * random.NormFloat64()) })
}

func TestRawFilesOfAnotherType(t *testing.T) {
	const n, fine = 1024, ""
	widen := func(x float32) float64 { return float64(x) }
	for name, c := range map[string]struct{ dtype, file, want string }{
		"float64":          {"float32", stored(noise[float64](n)), "error: d.bin: the file seems to hold float64"},
		"widened":          {"float32", stored(lists.Map(noise[float32](n), widen)), "error: d.bin: the file seems to hold float64"},
		"whole float64":    {"float32", stored(lists.Map(noise[int16](n), func(x int16) float64 { return float64(x) })), "looks like float64"},
		"float16":          {"float32", stored(lists.Map(noise[float32](n), float16.Fromfloat32)), "float16"},
		"integers":         {"float32", stored(noise[int64](n)), "seems to hold integers"},
		"big-endian":       {"float32", string(must(binary.Append(nil, binary.BigEndian, noise[float32](n)))), "byte order"},
		"header":           {"float32", saved(ramp(n)), "name it .npy"},
		"int64":            {"int32", stored(noise[int64](n)), "looks like int64"},
		"floats for bytes": {"int8", stored(noise[float32](n)), "looks like float32"},
		"float32":          {"float32", stored(noise[float32](n)), fine},
		"whole float32":    {"float32", string(ramp(n).Data), fine},
		"tiny":             {"float32", stored(lists.Map(noise[float32](n), func(x float32) float32 { return x * 1e-30 })), fine},
		"zeros":            {"float32", stored(make([]float32, n)), fine},
		"int32":            {"int32", stored(noise[int32](n)), fine},
		"quiet sound":      {"int16", stored(lists.Map(noise[int16](n), func(x int16) int16 { return x / 20 })), fine},
	} {
		inFolder(t, files{"d.bin": c.file})
		got := describe(dataset.Open(model("x: "+c.dtype+"[1,8]"), []string{"d.bin"}, dataset.Options{Limit: 1}))
		if !strings.Contains(got, c.want) || c.want == fine && strings.Contains(got, "d.bin") {
			t.Errorf("%s: got %s, want %q", name, got, c.want)
		}
	}
}
