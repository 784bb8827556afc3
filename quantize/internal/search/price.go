package search

import (
	"math"

	"github.com/qtool-dev/qtool/cost"
	"github.com/qtool-dev/qtool/internal/executor"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/target"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
)

// What twice the cost must gain, in dB. Twice the size is one more bit in every weight and value. People quantize for
// size first, and the other two are only estimates.
const perDoubledFlash, perDoubledTime, perDoubledRAM = 6, 3, 3

// PerDoubledFile is the price of twice the weights, where they are in RAM too.
const PerDoubledFile = perDoubledFlash + perDoubledRAM

// priceOf weighs a cost against accuracy. Only differences between prices mean anything.
func priceOf(c cost.Estimate, t *target.Target) float64 {
	return perDoubledFlash*math.Log2(float64(c.FlashBytes+1)) + perDoubledTime*math.Log2(c.Time+math.SmallestNonzeroFloat32) +
		perDoubledRAM*math.Log2(float64(ram(c, t)+1))
}

// ram counts the weights too, unless they stay in flash.
func ram(c cost.Estimate, t *target.Target) int {
	if t.Embedded {
		return c.ArenaBytes
	}
	return c.ArenaBytes + c.FlashBytes
}

// Dearer reports whether a cost exceeds another by over some share, in size, time or RAM.
func Dearer(c, other cost.Estimate, share float64) bool {
	return float64(c.FlashBytes) > (1+share)*float64(other.FlashBytes) || runsDearer(c, other, share)
}

func runsDearer(c, other cost.Estimate, share float64) bool {
	return float64(c.ArenaBytes) > (1+share)*float64(other.ArenaBytes) || c.Time > (1+share)*other.Time
}

// pricer prices promotions, before any is built, by what they add to the cost of a candidate.
type pricer struct {
	start *Candidate
	sizes executor.Sizes
	// time is the candidate's, at the sizes that the samples had. least is the price of a promotion that seems to be free.
	time, least float64
}

func newPricer(start *Candidate, sizes executor.Sizes) pricer {
	p, ops := pricer{start: start, sizes: sizes}, graph.Ops(start.Float)
	p.time = lists.Sum(ops, func(op *ir.Op) float64 { return p.costOf(op, recipe.Rule{}).Time }) + math.SmallestNonzeroFloat32
	const shareOfAnOp = 0.1
	p.least = shareOfAnOp * perDoubledTime / float64(len(ops)+1)
	return p
}

func (p pricer) costOf(op *ir.Op, rule recipe.Rule) cost.Estimate {
	r := p.start.Recipe
	c := r.Target.OpCost(op, precisionAt(op, rule, r), r.Activations)
	if len(op.Outputs) > 0 {
		c.Time *= p.sizes.Growth(op.Outputs[0])
	}
	return c
}

// of is proportional to the rise in [priceOf], as long as that is small.
func (p pricer) of(ops []*ir.Op, to rung) float64 {
	whole, time, flash, arena := p.start.Cost, 0.0, 0, 0
	for _, op := range ops {
		before, after := p.costOf(op, recipe.Rule{}), p.costOf(op, ladder[to])
		time, flash, arena = time+after.Time-before.Time, flash+after.FlashBytes-before.FlashBytes, max(arena, after.ArenaBytes-whole.ArenaBytes)
	}
	return perDoubledTime*time/p.time + perDoubledFlash*float64(flash)/float64(whole.FlashBytes) +
		perDoubledRAM*float64(arena)/float64(ram(whole, p.start.Recipe.Target)+1)
}
