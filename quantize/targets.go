package quantize

import "github.com/qtool-dev/qtool/ir"

type profile struct {
	IntegerOnly, IntegerIO, PerTensorDense, WidensDirectly bool
}

var targetNames = []string{"litert"}

func (profile) Runs(string, ir.DType) bool { return true }

func (r Recipe) target() profile { return profile{} }

func (r Recipe) checkTarget() error { return nil }

func (j *job) adapt() error { return nil }
