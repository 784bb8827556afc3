package quantize

import (
	"fmt"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/transform/equalize"
	"github.com/qtool-dev/qtool/quantize/internal/transform/norms"
	"github.com/qtool-dev/qtool/quantize/internal/transform/streamline"
)

// form is the float module that a recipe quantizes, with its statistics.
type form struct {
	module *ir.Module
	stats  *calibrate.Stats
	// gates holds the IDs of the layers that equalization added.
	gates map[int]bool
	// equalized says that equalization found something to change.
	equalized bool
}

// form keeps what it made, since the steps of a search differ only in later choices.
func (j *job) form(r Recipe, on *samples, watch watcher) (f form, err error) {
	key := fmt.Sprint(r.without(layerwise...).methods(), r.Equalization, r.needsHistograms())
	if known, ok := on.forms[key]; ok {
		return known, nil
	}
	if f, err = j.makeForm(r, on, watch); err != nil {
		return f, err
	}
	if on.forms == nil {
		on.forms = map[string]form{}
	}
	on.forms[key] = f
	return f, nil
}

func (j *job) makeForm(r Recipe, on *samples, watch watcher) (f form, err error) {
	if f, err = j.measuredForm(r, on); err != nil || !r.uses(equalizing) {
		return f, err
	}
	m := f.module.Clone()
	changed := equalize.Run(m, f.stats, equalize.Options{Strength: r.Equalization, SplitGates: true, Allowed: r.allowed})
	if watch != nil {
		watch(equalizing, m)
	}
	if f.equalized = changed.Restated; !f.equalized {
		return f, nil
	}
	f.module, f.gates = m, map[int]bool{}
	for op := range changed.Gates {
		f.gates[op.Outputs[0].ID] = true
	}
	if f.stats = changed.Stats; j.Stats != nil {
		return f, nil
	}
	// Derived statistics have no histograms, which are worth about a decibel.
	measured, err := calibrate.Measure(j.ctx, f.module, on.data, calibrate.Options{Runtime: j.Runtime})
	if err == nil {
		f.stats = changed.Adopt(measured)
	}
	return f, err
}

// measuredForm is the form before equalization.
func (j *job) measuredForm(r Recipe, on *samples) (f form, err error) {
	if f.module = j.source; r.uses(simplifying) {
		if f.module, err = j.simplify(); err != nil {
			return f, err
		}
	}
	switch {
	case !r.calibrated():
	case j.Stats != nil && r.uses(dropOutliers):
		f.stats = j.Stats.WithoutOutliers()
	case j.Stats != nil:
		f.stats = j.Stats
	default:
		f.stats, err = j.measure(f.module, on, !r.needsHistograms())
	}
	if err == nil && r.uses(simplifying) && r.scheme().activations == ir.Int8 {
		f.module = f.module.Clone()
		f.stats = norms.Fuse(f.module, f.stats, r.allowed)
	}
	return f, err
}

// allowed reports whether a rewrite for accuracy's sake may write an op: the target itself must run it.
func (r Recipe) allowed(op *ir.Op) bool { return r.target().Takes(op, r.scheme().activations, ir.Int8) }

func (j *job) simplify() (*ir.Module, error) {
	if j.simplified != nil {
		return j.simplified, nil
	}
	j.simplified = j.source.Clone()
	passes := streamline.Passes(streamline.Options{Remeasured: j.Stats == nil, Allowed: j.Recipe.allowed})
	return j.simplified, rewrite.Run(j.simplified, passes, j.AfterPass)
}
