package target

import "github.com/qtool-dev/qtool/ir"

// Usage is how much some ops compute and store.
type Usage struct {
	// Work counts multiply-adds and results in one sample, and Weights the elements of constants.
	Ops, Work, Weights float64
}

// surcharges holds what each step up costs: in time, as a share of what the ops took, and in bytes for each weight.
// The step to int8 is that of weights from 4 bits.
var surcharges = map[ir.DType]struct{ time, bytes float64 }{
	ir.Int8: {0, 1}, ir.Int16: {1, 0}, ir.Float32: {2, 3},
}

// WideningCost is the price of taking a part of a model to a wider type, in shares of the whole: of its work, of its
// ops and of its size. Any step costs one op's share, for the conversions. All targets have the same prices.
func (t *Target) WideningCost(part, whole Usage, to ir.DType) float64 {
	const sizeOverTime = 4 // People quantize for size first.
	s := surcharges[to]
	return 1/whole.Ops + s.time*(part.Work/whole.Work+part.Ops/whole.Ops) + sizeOverTime*s.bytes*part.Weights/whole.Weights
}
