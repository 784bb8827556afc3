package picture

import (
	"image"
	"math"
)

// level is the type of a pixel's values.
type level interface{ uint8 | uint16 }

// plane is one channel of an image.
type plane[T level] struct {
	pix          []T
	stride, step int         // elements from one row, and from one value, to the next
	shared       image.Point // how many pixels share a value
}

// tap makes one value from consecutive ones, with weights that add up to 1<<weightBits.
type tap struct {
	first   int
	weights []int64
}

const weightBits = 22

// taps lays out a triangle filter that makes n values from the pixels lo..hi of a line. To antialias, it widens
// when it shrinks, so that every pixel counts. Where pixels share a value, each lies between two,
// as JPEG decoders take it to.
func taps(lo, hi, line, shared, n int, antialias bool) []tap {
	scale := float64(hi-lo) / float64(n)
	reach, lastValue := 1.0, float64((line-1)/shared)
	if antialias {
		reach = max(scale, 1)
	}
	position := func(pixel int) float64 { return min(max((float64(pixel)+0.5)/float64(shared)-0.5, 0), lastValue) }
	result := make([]tap, n)
	var shares []float64
	for i := range result {
		centre := float64(lo) + (float64(i)+0.5)*scale
		start, end := max(int(centre-reach+0.5), lo), min(int(centre+reach+0.5), hi)
		first := int(position(start))
		count := int(math.Ceil(position(end-1))) - first + 1
		shares = append(shares[:0], make([]float64, count+1)...)
		total := 0.0
		for pixel := start; pixel < end; pixel++ {
			weight := max(0, 1-math.Abs(float64(pixel)+0.5-centre)/reach)
			left, toRight := math.Modf(position(pixel) - float64(first))
			shares[int(left)] += weight * (1 - toRight)
			shares[int(left)+1] += weight * toRight
			total += weight
		}
		result[i] = tap{first, make([]int64, count)}
		for k := range count {
			result[i].weights[k] = int64(shares[k]/total*(1<<weightBits) + 0.5)
		}
	}
	return result
}

// resize filters a part of the whole image along its rows, and then along its columns.
func (p plane[T]) resize(from image.Rectangle, whole, size image.Point, antialias bool) []T {
	across := taps(from.Min.X, from.Max.X, whole.X, p.shared.X, size.X, antialias)
	down := taps(from.Min.Y, from.Max.Y, whole.Y, p.shared.Y, size.Y, antialias)
	result, sums := make([]T, size.X*size.Y), make([]int64, size.X)
	// A row is filtered once, and kept while the next line of the result may need it.
	rows, next := make([][]T, (from.Dy()/size.Y+2)*2), 0
	for y, t := range down {
		for next = max(next, t.first); next < t.first+len(t.weights); next++ {
			rows[next%len(rows)] = filterRow(rows[next%len(rows)][:0], p.pix[next*p.stride:], p.step, across)
		}
		clear(sums)
		for k, weight := range t.weights {
			for x, value := range rows[(t.first+k)%len(rows)][:len(sums)] {
				sums[x] += weight * int64(value)
			}
		}
		line := result[y*size.X:][:len(sums)]
		for x, sum := range sums {
			line[x] = rounded[T](sum)
		}
	}
	return result
}

func filterRow[T level](into, row []T, step int, across []tap) []T {
	for _, t := range across {
		sum, at := int64(0), t.first*step
		for _, weight := range t.weights {
			sum += weight * int64(row[at])
			at += step
		}
		into = append(into, rounded[T](sum))
	}
	return into
}

func rounded[T level](sum int64) T { return T(min((sum+1<<(weightBits-1))>>weightBits, int64(^T(0)))) }
