package picture

import (
	"image"
	"math"
)

// plane is one channel of an image.
type plane struct {
	pix          []byte
	stride, step int         // bytes from one row, and from one value, to the next
	shared       image.Point // how many pixels share a value
}

// tap makes one value from consecutive ones, with weights that add up to 1<<weightBits.
type tap struct {
	first   int
	weights []int32
}

const weightBits = 22

// taps lays out a triangle filter that makes n values from the pixels lo..hi of a line. It widens when it shrinks,
// so that every pixel counts. Where pixels share a value, each lies between two, as JPEG decoders take it to.
func taps(lo, hi, line, shared, n int) []tap {
	scale := float64(hi-lo) / float64(n)
	reach, lastValue := max(scale, 1), float64((line-1)/shared)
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
		result[i] = tap{first, make([]int32, count)}
		for k := range count {
			result[i].weights[k] = int32(shares[k]/total*(1<<weightBits) + 0.5)
		}
	}
	return result
}

// resize filters a part of the whole image along its rows, and then along its columns.
func (p plane) resize(from image.Rectangle, whole, size image.Point) []byte {
	across := taps(from.Min.X, from.Max.X, whole.X, p.shared.X, size.X)
	down := taps(from.Min.Y, from.Max.Y, whole.Y, p.shared.Y, size.Y)
	result, sums := make([]byte, size.X*size.Y), make([]int32, size.X)
	// A row is filtered once, and kept while the next line of the result may need it.
	rows, next := make([][]byte, (from.Dy()/size.Y+2)*2), down[0].first
	for y, t := range down {
		for ; next < t.first+len(t.weights); next++ {
			rows[next%len(rows)] = filterRow(rows[next%len(rows)][:0], p.pix[next*p.stride:], p.step, across)
		}
		clear(sums)
		for k, weight := range t.weights {
			for x, value := range rows[(t.first+k)%len(rows)][:len(sums)] {
				sums[x] += weight * int32(value)
			}
		}
		line := result[y*size.X:][:len(sums)]
		for x, sum := range sums {
			line[x] = toByte(sum)
		}
	}
	return result
}

func filterRow(into, row []byte, step int, across []tap) []byte {
	for _, t := range across {
		sum, at := int32(0), t.first*step
		for _, weight := range t.weights {
			sum += weight * int32(row[at])
			at += step
		}
		into = append(into, toByte(sum))
	}
	return into
}

func toByte(sum int32) byte { return byte(min((sum+1<<(weightBits-1))>>weightBits, 255)) }
