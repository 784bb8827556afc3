package simd

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/qtool-dev/qtool/internal/kernels/fixed"
)

// .ci/kernels relies on this test to show that the set it named is the one that ran.
func TestNamedSetIsActive(t *testing.T) {
	if err := CheckEnvironment(); err != nil {
		t.Fatal(err)
	}
	if named := ISA(os.Getenv(isaVariable)); named != "" && Active() != named {
		t.Errorf("the active set is %s; want %s", Active(), named)
	}
	if set, _ := choose(""); set != NEONDot && slices.Contains(available, NEONDot) {
		t.Errorf("with no set named, %s was chosen before %s", set, NEONDot)
	}
	if set, err := choose("sse9"); set != available[0] || err == nil {
		t.Errorf("an unknown set gave %s, %v; want the fastest set and an error", set, err)
	}
}

func eachSet(t *testing.T, test func(t *testing.T, random *rand.Rand)) {
	defer func(set ISA) { active = set }(active)
	for _, active = range available {
		t.Run(string(active), func(t *testing.T) { test(t, rand.New(rand.NewPCG(1, 2))) })
	}
}

// draw returns whole numbers from -limit up to limit. Sums of small ones are exact in float32, in any order.
func draw[T Lane | int32 | byte](random *rand.Rand, count, limit int) []T {
	values := make([]T, count)
	for i := range values {
		values[i] = T(random.IntN(2*limit) - limit)
	}
	return values
}

// checkTiles sweeps the edges of the tiles. The outputs are fenced: all that is no result must stay as it was.
func checkTiles[T Lane, Out Lane | int32 | byte](
	t *testing.T, random *rand.Rand, inLimit int, setUp func(*Tile[T]) (multiply func([]Out, *Tile[T]), finish func(sum int64, c int) Out),
) {
	for n := range 2 * 2 * 32 * 5 {
		width, depthwise, rows, taps := 8<<(n%2), n/2%2 == 1, 1+n/4%32, []int{1, 3, 4, 10, 41}[n/128]
		group := Group[T]()
		if depthwise && group == 4 { // Raw tiles are never depthwise.
			continue
		}
		if depthwise {
			taps *= group
		}
		offsets := func(count int) []int32 {
			list := draw[int32](random, count, 20)
			for i := range list {
				list[i] += 20
			}
			return list
		}
		places := make([]int32, rows)
		for r, slot := range random.Perm(rows) {
			places[r] = int32(3 + slot*19)
		}
		tile := &Tile[T]{In: draw[T](random, 100, inLimit), Width: width, Depthwise: depthwise,
			Rows: NewOffsets(offsets(rows)), Taps: NewOffsets(offsets(taps)), Places: NewOffsets(places)}
		tile.Panel = draw[T](random, taps*tile.PerTap()*width, 128)

		multiply, finish := setUp(tile)
		got := draw[Out](random, 19*rows+40, 100)
		want := slices.Clone(got)
		for r, place := range places {
			for c := range width {
				want[int(place)+c] = finish(plainSum(tile, r, c), c)
			}
		}
		if multiply(got, tile); !slices.Equal(got, want) {
			t.Fatalf("%d rows, %d taps, width %d, depthwise %t:\n got %v\nwant %v", rows, taps, width, depthwise, got, want)
		}
	}
}

func plainSum[T Lane](t *Tile[T], r, c int) (sum int64) {
	group := Group[T]()
	for k := range t.Taps.Len() {
		in := t.In[t.Rows.At(r)+t.Taps.At(k):]
		if t.Depthwise {
			sum += int64(in[c]) * int64(t.Panel[(k/group*t.Width+c)*group+k%group])
			continue
		}
		for i := range group {
			sum += int64(in[i]) * int64(t.Panel[(k*t.Width+c)*group+i])
		}
	}
	return sum
}

func TestMultiplyFloats(t *testing.T) {
	eachSet(t, func(t *testing.T, random *rand.Rand) {
		checkTiles(t, random, 100, func(*Tile[float32]) (func([]float32, *Tile[float32]), func(int64, int) float32) {
			f := &FloatFinish{Bias: [16]float32(draw[float32](random, 16, 1000)), Lo: -20000, Hi: 9000}
			return func(out []float32, tile *Tile[float32]) { MultiplyFloats(out, tile, f) },
				func(sum int64, c int) float32 { return min(max(float32(sum)+f.Bias[c], f.Lo), f.Hi) }
		})
		out, one := make([]float32, 8), Strided(1, 0)
		tile := &Tile[float32]{In: []float32{float32(math.NaN())}, Panel: make([]float32, 8), Rows: one, Taps: one, Places: one, Width: 8}
		if MultiplyFloats(out, tile, &FloatFinish{Hi: 6}); !math.IsNaN(float64(out[0])) {
			t.Errorf("the clamp made NaN into %v", out[0])
		}
	})
}

func TestMultiplySums(t *testing.T) {
	eachSet(t, func(t *testing.T, random *rand.Rand) {
		checkTiles(t, random, 1<<15, func(*Tile[int16]) (func([]int32, *Tile[int16]), func(int64, int) int32) {
			return MultiplySums, func(sum int64, _ int) int32 { return int32(sum) }
		})
	})
}

// drawMultiplier favours powers of two, which make ties common.
func drawMultiplier(random *rand.Rand, leastShift, mostShift int) fixed.Multiplier {
	fraction := []float64{0.5, 0.75, 0.5 + random.Float64()*0.499, 1 - 1.0/(1<<31), 0}[random.IntN(5)]
	return fixed.NewMultiplier(math.Ldexp(fraction, -leastShift-random.IntN(mostShift-leastShift+1)))
}

// drawByteFinish returns a finish, and what it must make of a sum.
func drawByteFinish(t *testing.T, random *rand.Rand, biasLimit, mostShift int) (*ByteFinish, func(sum int64, c int) byte) {
	base := int32(random.IntN(2)*128 - 128)
	zero, lo, hi := base+random.Int32N(256), base+random.Int32N(3)*20, base+255-random.Int32N(3)*20
	f, biases := NewByteFinish(base == 0, zero, lo, hi), draw[int32](random, 16, biasLimit)
	biases[random.IntN(16)] = math.MaxInt32
	var multipliers [16]fixed.Multiplier
	for c := range multipliers {
		if multipliers[c] = drawMultiplier(random, 1, mostShift); !f.Set(c, biases[c], multipliers[c]) {
			t.Fatalf("%v was refused", multipliers[c])
		}
	}
	return &f, func(sum int64, c int) byte {
		return byte(min(max(multipliers[c].Apply(int32(sum)+biases[c])+zero, lo), hi))
	}
}

func TestMultiplyBytes(t *testing.T) {
	eachSet(t, func(t *testing.T, random *rand.Rand) {
		for _, size := range []struct{ in, bias, shift int }{{2, 10, 4}, {255, 5000, 12}, {255, 1 << 30, 31}} {
			checkTiles(t, random, size.in, func(*Tile[int16]) (func([]byte, *Tile[int16]), func(int64, int) byte) {
				f, finish := drawByteFinish(t, random, size.bias, size.shift)
				return func(out []byte, tile *Tile[int16]) { MultiplyBytes(out, tile, f) }, finish
			})
		}
	})
	if new(ByteFinish).Set(0, 0, fixed.NewMultiplier(0.5)) {
		t.Error("a multiplier of one half was accepted")
	}
}

func TestMultiplyWords(t *testing.T) {
	eachSet(t, func(t *testing.T, random *rand.Rand) {
		for _, size := range []struct{ in, bias, shift int }{{2, 10, 2}, {1 << 15, 1 << 20, 14}, {1 << 15, 1 << 44, 31}} {
			checkTiles(t, random, size.in, func(*Tile[int16]) (func([]int16, *Tile[int16]), func(int64, int) int16) {
				f := &WordFinish{Lo: -32768 + int16(random.IntN(2))*30000, Hi: 32767 - int16(random.IntN(2))*9000}
				var biases [16]int64
				var multipliers [16]fixed.Multiplier
				for c := range multipliers {
					biases[c], multipliers[c] = int64(random.IntN(2*size.bias)-size.bias), drawMultiplier(random, -3, size.shift)
					f.Set(c, biases[c], multipliers[c])
				}
				return func(out []int16, tile *Tile[int16]) { MultiplyWords(out, tile, f) }, func(sum int64, c int) int16 {
					return int16(min(max(multipliers[c].Apply64(sum+biases[c]), int32(f.Lo)), int32(f.Hi)))
				}
			})
		}
	})
}

func TestTileMustFit(t *testing.T) {
	fit := func() (*Tile[int16], []int32) {
		return &Tile[int16]{In: make([]int16, 9), Panel: make([]int16, 32), Width: 8,
			Rows: Strided(2, 5), Taps: Strided(2, 2), Places: Strided(2, 8)}, make([]int32, 16)
	}
	tile, out := fit()
	MultiplySums(out, tile)
	for name, spoil := range map[string]func(){
		"input":     func() { tile.In = tile.In[1:] },
		"panel":     func() { tile.Panel = tile.Panel[1:] },
		"output":    func() { out = out[1:] },
		"places":    func() { tile.Places = Strided(1, 0) },
		"no rows":   func() { tile.Rows, tile.Places = Offsets{}, Offsets{} },
		"no taps":   func() { tile.Taps = Offsets{} },
		"width":     func() { tile.Width = 4 },
		"depthwise": func() { tile.Depthwise = true },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if message := fmt.Sprint(recover()); message != "simd: a tile does not fit its slices" {
					t.Errorf("got %s; want the check to panic", message)
				}
			}()
			tile, out = fit()
			spoil()
			MultiplySums(out, tile)
		})
	}
}
