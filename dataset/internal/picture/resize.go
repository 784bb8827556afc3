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

// taps lays out a triangle filter that makes n values from the pixels lo..hi, of which shared have one value.
// It widens when it shrinks, so that every pixel counts.
func taps(lo, hi, shared, n int) []tap {
	start, scale := float64(lo)/float64(shared), float64(hi-lo)/float64(shared*n)
	reach := max(scale, 1)
	result, store := make([]tap, n), make([]int32, 0, n*(2*int(reach)+2))
	for i := range result {
		centre := start + (float64(i)+0.5)*scale
		first, end := max(int(centre-reach+0.5), lo/shared), min(int(centre+reach+0.5), (hi+shared-1)/shared)
		weight := func(at int) float64 { return max(0, 1-math.Abs(float64(at)+0.5-centre)/reach) }
		total := 0.0
		for at := first; at < end; at++ {
			total += weight(at)
		}
		for at := first; at < end; at++ {
			store = append(store, int32(weight(at)/total*(1<<weightBits)+0.5))
		}
		result[i] = tap{first, store[len(store)-(end-first):]}
	}
	return result
}

// resize filters the part from along its rows, and then along its columns.
func (p plane) resize(from image.Rectangle, size image.Point) []byte {
	across, down := taps(from.Min.X, from.Max.X, p.shared.X, size.X), taps(from.Min.Y, from.Max.Y, p.shared.Y, size.Y)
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
