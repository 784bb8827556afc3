package simd

// dotRows is how many rows of weights assembly takes at once. It takes 32 bytes of x at once.
const dotRows = 4

// DotFloats multiplies one row by weights that lie where the model has them: sums[n] = Σ x[k] * weights[n*stride+k].
func DotFloats(sums, x, weights []float32, stride int) { dot(sums, x, weights, stride, dotFloats) }

// DotInts is DotFloats for integers. The sums wrap at 32 bits.
func DotInts(sums []int32, x []int16, weights []int8, stride int) {
	dot(sums, x, weights, stride, dotInts)
}

func dot[Sum float32 | int32, T Lane, Weight float32 | int8](
	sums []Sum, x []T, weights []Weight, stride int, kernel func(sums []Sum, x []T, weights *Weight, stride int),
) {
	checkWeights(len(weights), len(sums), len(x), stride)
	rows, depth := len(sums)&^(dotRows-1), len(x)&^(8*Group[T]()-1)
	if active == PureGo || rows == 0 || depth == 0 {
		rows = 0
	} else {
		kernel(sums[:rows], x[:depth], &weights[0], stride)
	}
	for n := range rows {
		if depth < len(x) {
			sums[n] += sumProducts[Sum](x[depth:], weights[n*stride+depth:])
		}
	}
	for n := rows; n < len(sums); n++ {
		sums[n] = sumProducts[Sum](x, weights[n*stride:])
	}
}

func checkWeights(weights, rows, depth, stride int) {
	if stride < 0 || weights < (rows-1)*stride+depth {
		panic("simd: too few weights")
	}
}

func sumProducts[Sum float32 | int32, T Lane, Weight float32 | int8](x []T, weights []Weight) (sum Sum) {
	for k, w := range weights[:len(x)] {
		sum += Sum(x[k]) * Sum(w)
	}
	return sum
}
