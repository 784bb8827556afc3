package simd

import "unsafe"

//go:generate go run -C gen ./avx2 -out ../tile_amd64.s
//go:generate go run -C gen ./neon -out ../tile_arm64.s

// The sizes of a tile. Assembly keeps TileRows rows of a panel's sums in registers.
const (
	TileRows    = 6
	WidePanel   = 16
	NarrowPanel = 8
)

// Lane is a type that tiles multiply. Integers of 8 bits are widened first, and lose their zero point on the way,
// unless they are raw: see [MultiplyRawSums].
type Lane interface{ float32 | int16 | int8 }

// Tile is a matrix product whose left side is addressed through two lists. For each row r and channel c < Width,
//
//	float32: sum[r][c] = Σ In[Rows[r]+Taps[k]] * Panel[k][c]
//	int16:   sum[r][c] = Σ In[Rows[r]+Taps[k]] * Panel[k][c][0] + In[Rows[r]+Taps[k]+1] * Panel[k][c][1]
//
// In a depthwise tile each channel has an input of its own, and integers pair up by taps, which are even in number:
//
//	float32: sum[r][c] = Σ In[Rows[r]+Taps[k]+c] * Panel[k][c]
//	int16:   sum[r][c] = Σ In[Rows[r]+Taps[k]+c] * Panel[k/2][c][k%2]
//
// Integer sums wrap at 32 bits. Each sum is finished and stored at out[Places[r]+c]. The output overlaps no input.
type Tile[T Lane] struct {
	In, Panel          []T
	Rows, Taps, Places Offsets
	// Width is WidePanel or NarrowPanel.
	Width     int
	Depthwise bool
}

// PerTap is how many weights a channel has for each tap.
func (t *Tile[T]) PerTap() int {
	if t.Depthwise {
		return 1
	}
	return Group[T]()
}

// Group is how many of a channel's weights lie side by side in a panel: as many as fill 32 bits.
func Group[T Lane]() int { return 4 / int(unsafe.Sizeof(T(0))) }

// MultiplyFloats stores the sums of t with their bias, clamped.
func MultiplyFloats(out []float32, t *Tile[float32], f *FloatFinish) {
	multiply(out, t, f, &floatTiles, (*FloatFinish).apply)
}

// MultiplySums stores the sums of t as they are.
func MultiplySums(out []int32, t *Tile[int16]) {
	multiply(out, t, &noBias, &sumTiles, func(_ *[WidePanel]int32, sum int32, _ int) int32 { return sum })
}

var noBias [WidePanel]int32

// MultiplyBytes stores the sums of t requantized to int8 or uint8.
func MultiplyBytes(out []byte, t *Tile[int16], f *ByteFinish) {
	multiply(out, t, f, &byteTiles, (*ByteFinish).apply)
}

// MultiplyWords stores the sums of t requantized to int16.
func MultiplyWords(out []int16, t *Tile[int16], f *WordFinish) {
	multiply(out, t, f, &wordTiles, (*WordFinish).apply)
}

// tileKernel is the signature of the tiles in assembly. They start their sums from the first 64 bytes of finish.
type tileKernel func(in, panel, out, finish unsafe.Pointer, rows, places, taps []int32)

// tileKernels holds a narrow and a wide kernel of each kind.
type tileKernels struct{ matrix, depthwise [2]tileKernel }

func multiply[T Lane, Sum float32 | int32, Out, Finish any](
	out []Out, t *Tile[T], finish *Finish, kernels *tileKernels, apply func(*Finish, Sum, int) Out,
) {
	t.check(len(out))
	if active == PureGo {
		for r, row := range t.Rows.list {
			sums := sumRow[Sum](t, t.In[row:])
			for c, sum := range sums[:t.Width] {
				out[t.Places.At(r)+c] = apply(finish, sum, c)
			}
		}
		return
	}
	kind := &kernels.matrix
	if t.Depthwise {
		kind = &kernels.depthwise
	}
	kind[t.Width/WidePanel](unsafe.Pointer(&t.In[0]), unsafe.Pointer(&t.Panel[0]), unsafe.Pointer(&out[0]),
		unsafe.Pointer(finish), t.Rows.list, t.Places.list, t.Taps.list)
}

func (t *Tile[T]) check(outLen int) {
	reach, weights := Group[T](), t.Taps.Len()*t.PerTap()
	if t.Depthwise {
		reach = t.Width
	}
	if t.Width != WidePanel && t.Width != NarrowPanel || weights == 0 || weights%Group[T]() != 0 ||
		t.Rows.Len() == 0 || t.Rows.Len() != t.Places.Len() ||
		len(t.In) < t.Rows.greatest+t.Taps.greatest+reach ||
		len(t.Panel) < weights*t.Width ||
		outLen < t.Places.greatest+t.Width {
		panic("simd: a tile does not fit its slices")
	}
}

func sumRow[Sum float32 | int32, T Lane](t *Tile[T], in []T) (sums [WidePanel]Sum) {
	group, perTap := Group[T](), t.PerTap()
	for k := range t.Taps.Len() * perTap {
		inputs, weights := in[t.Taps.At(k/perTap)+k%perTap:], t.Panel[k/group*group*t.Width+k%group:]
		if t.Depthwise {
			for c, x := range inputs[:t.Width] {
				sums[c] += Sum(x) * Sum(weights[c*group])
			}
			continue
		}
		x := Sum(inputs[0])
		for c := range sums[:t.Width] {
			sums[c] += x * Sum(weights[c*group])
		}
	}
	return sums
}
