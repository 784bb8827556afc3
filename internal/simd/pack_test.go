package simd

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestWiden(t *testing.T) {
	eachSet(t, func(t *testing.T, random *rand.Rand) {
		for n := range 140 {
			count, unsigned, src := n/2, n%2 == 1, draw[byte](random, n/2, 128)
			got := draw[int16](random, count+32, 100)
			want := slices.Clone(got)
			for i, stored := range src {
				if want[16+i] = int16(int8(stored)) - 7; unsigned {
					want[16+i] = int16(stored) - 7
				}
			}
			if Widen(got[16:][:count], src, unsigned, 7); !slices.Equal(got, want) {
				t.Fatalf("%d elements, unsigned %t:\n got %v\nwant %v", count, unsigned, got, want)
			}
		}
	})
}

func TestInterleave(t *testing.T) {
	eachSet(t, func(t *testing.T, random *rand.Rand) {
		for n := range 40 {
			width, depth := 8<<(n%2), 2*(1+n/2)
			rows, got := draw[int16](random, width*depth, 1000), draw[int16](random, width*depth+32, 1000)
			want := slices.Clone(got)
			for i, w := range rows {
				c, k := i/depth, i%depth
				want[16+(k/2*width+c)*2+k%2] = w
			}
			if Interleave(got[16:][:len(rows)], rows, width); !slices.Equal(got, want) {
				t.Fatalf("width %d, depth %d:\n got %v\nwant %v", width, depth, got, want)
			}
		}
	})
}

func TestTranspose(t *testing.T) {
	eachSet(t, func(t *testing.T, random *rand.Rand) {
		for n := range 20 * 10 {
			rows, columns := 1+n/10, 1+n%10
			from, got := groups(draw[float32](random, rows*columns, 1000)), make([]uint32, rows*columns+16)
			want := slices.Clone(got)
			for i, element := range from {
				want[8+i%columns*rows+i/columns] = element
			}
			if Transpose(got[8:], from, rows); !slices.Equal(got, want) {
				t.Fatalf("%d rows of %d:\n got %v\nwant %v", rows, columns, got, want)
			}
		}
	})
}
