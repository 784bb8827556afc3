// Command neon generates the matrix kernels of package simd for NEON, with and without its dot product extension.
package main

import (
	"flag"
	"log"

	"github.com/qtool-dev/qtool/internal/simd/gen/arm"
	"github.com/qtool-dev/qtool/internal/simd/gen/tile"
)

func main() {
	out := flag.String("out", "", "the `file` to write")
	flag.Parse()
	for _, kernel := range append(tile.Kernels(), rawKernels...) {
		multiply(kernel)
	}
	for _, kernel := range dots {
		kernel.generate()
	}
	widenBytes()
	transposeStrip()
	if err := arm.Save(*out, "neon"); err != nil {
		log.Fatal(err)
	}
}
