package simd

import "unsafe"

// Raw lanes are int8 values as a model stores them. The inputs still have their zero point, and the weights have none.

// HasRawKernels reports whether the active set has vector code for raw lanes. It is then the way to multiply int8.
func HasRawKernels() bool { return active == NEONDot }

// MultiplyRawSums stores the sums of t, which must not be depthwise. Each tap takes four neighbouring inputs:
//
//	sum[r][c] = Σ (In[Rows[r]+Taps[k]+i] - zero) * Panel[k][c][i]
func MultiplyRawSums(out []int32, t *Tile[int8], zero int8) {
	multiplyRaw(out, t, zero, &noBias, &rawSumTiles, func(_ *[WidePanel]int32, sum int32, _ int) int32 { return sum })
}

// MultiplyRawBytes stores those sums requantized.
func MultiplyRawBytes(out []byte, t *Tile[int8], zero int8, f *ByteFinish) {
	multiplyRaw(out, t, zero, f, &rawByteTiles, (*ByteFinish).apply)
}

// rawKernels holds a narrow and a wide kernel.
type rawKernels [2]func(in, panel, out, finish unsafe.Pointer, rows, places, taps []int32, zero int8)

func multiplyRaw[Out, Finish any](
	out []Out, t *Tile[int8], zero int8, finish *Finish, kernels *rawKernels, apply func(*Finish, int32, int) Out,
) {
	if t.Depthwise {
		panic("simd: a raw tile is depthwise")
	}
	t.check(len(out))
	if HasRawKernels() {
		kernels[t.Width/WidePanel](unsafe.Pointer(&t.In[0]), unsafe.Pointer(&t.Panel[0]), unsafe.Pointer(&out[0]),
			unsafe.Pointer(finish), t.Rows.list, t.Places.list, t.Taps.list, zero)
		return
	}
	group := Group[int8]()
	for r, row := range t.Rows.list {
		for c := range t.Width {
			var sum int32
			for k, tap := range t.Taps.list {
				sum += sumRaw(t.In[row+tap:][:group], t.Panel[(k*t.Width+c)*group:], zero)
			}
			out[t.Places.At(r)+c] = apply(finish, sum, c)
		}
	}
}

// DotRaw is [DotInts] for raw lanes: sums[n] = Σ (x[k] - zero) * weights[n*stride+k].
func DotRaw(sums []int32, x, weights []int8, stride int, zero int8) {
	const step = 16
	checkWeights(len(weights), len(sums), len(x), stride)
	rows, depth := 0, len(x)&^(step-1)
	if HasRawKernels() && len(sums) >= dotRows && depth > 0 {
		rows = len(sums) &^ (dotRows - 1)
		dotRaw(sums[:rows], x[:depth], &weights[0], stride, zero)
	}
	for n := range sums {
		if n >= rows {
			sums[n], depth = 0, 0
		}
		sums[n] += sumRaw(x[depth:], weights[n*stride+depth:], zero)
	}
}

func sumRaw(x, weights []int8, zero int8) (sum int32) {
	for k, w := range weights[:len(x)] {
		sum += (int32(x[k]) - int32(zero)) * int32(w)
	}
	return sum
}
