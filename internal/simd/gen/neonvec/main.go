// Command neonvec generates the NEON loops of package vec, whose Go loops say what each computes.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"

	"github.com/mmcloughlin/avo/gotypes"

	"github.com/qtool-dev/qtool/internal/simd/gen/arm"
)

func main() {
	out, stubsOut := flag.String("out", "", "the assembly `file` to write"), flag.String("stubs", "", "the Go `file` to write")
	flag.Parse()
	emitFloats()
	emitFolds()
	emitQuantized()
	emitMoves()
	emitWinograd()
	if err := errors.Join(arm.Save(*out, "neonvec"), os.WriteFile(*stubsOut, stubs, 0o666)); err != nil {
		log.Fatal(err)
	}
}

var stubs = []byte(arm.Header("neonvec") + "package vec\n")

// function emits an assembly function and its declaration. Results are stored by the body.
func function(name, signature string, body func()) {
	parsed, err := gotypes.ParseSignature("func" + signature)
	if err != nil {
		log.Fatal(err)
	}
	current = program{signature: parsed, invariants: map[string]vector{}}
	body()
	stubs = fmt.Appendf(stubs, "\n//go:noescape\nfunc %sNEON%s\n", name, signature)
	arm.Function(name+"NEON", 0, parsed.Bytes())
	current.write()
	arm.Emit("RET")
}

func argument(name string) gotypes.Component { return current.signature.Params().Lookup(name) }

// place is the operand for an argument or a result, or for a part of one.
func place(c gotypes.Component) string {
	basic, err := c.Resolve()
	if err != nil {
		log.Fatal(err)
	}
	return basic.Addr.Asm()
}
