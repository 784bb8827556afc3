// Package simd holds the inner loops of the kernels, in plain Go and in generated assembly.
//
// Each loop's Go form is its specification and is compiled everywhere, so that one test binary can compare the two.
// An exported function checks lengths before assembly is entered, and no loop touches memory outside its slices.
// The generators are a module of their own, in gen; "go generate" runs them.
package simd

import (
	"cmp"
	"fmt"
	"os"
	"slices"
)

// ISA names an instruction set.
type ISA string

// The instruction sets.
const (
	PureGo  ISA = "purego"
	AVX2    ISA = "avx2" // with FMA
	NEON    ISA = "neon"
	NEONDot ISA = "neondot" // NEON with the dot product extension
)

const isaVariable = "QTOOL_ISA"

// available lists the sets that this build can run on this processor, the fastest first.
var available = append(vectorSets(), PureGo)

var active, errISA = choose(ISA(os.Getenv(isaVariable)))

// Active returns the instruction set in use: the one that QTOOL_ISA names, or else the fastest.
func Active() ISA { return active }

// CheckEnvironment returns an error if QTOOL_ISA names a set that cannot run here, and so was not followed.
func CheckEnvironment() error { return errISA }

func choose(wanted ISA) (ISA, error) {
	wanted = cmp.Or(wanted, available[0])
	if !slices.Contains(available, wanted) {
		return available[0], fmt.Errorf("%s is %q, but this build on this processor runs only %q; name one of those, or unset it",
			isaVariable, wanted, available)
	}
	return wanted, nil
}
