package quantize

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
	"github.com/qtool-dev/qtool/tflite"
)

// samplesToScore is how many calibration samples a result is scored on when there are no others.
const samplesToScore = 24

// finish encodes the final module, checks what a runtime would read, and fills in the result.
func (j *job) finish(final *built, winner candidate) error {
	j.describe(final)
	if err := j.refuseFloat(); err != nil {
		return err
	}
	if err := j.addSaveRestore(final.quantized); err != nil {
		return err
	}
	model, err := tflite.Encode(final.quantized)
	if err != nil {
		return err
	}
	written, err := tflite.Read(model)
	if err == nil {
		err = errors.Join(ir.CheckQuantization(written)...)
	}
	if err != nil {
		return fmt.Errorf("the quantized model would be faulty, so it is not written; --keep-float avoids an op: %w", err)
	}
	j.result.Model, j.result.Bytes, j.result.Ports = model, len(model), ports(written)
	j.checkAgainstTarget(written)
	return j.score(written, winner)
}

func (j *job) describe(final *built) {
	r, result := final.recipe, j.result
	result.Recipe, result.Plan = r, final.planText
	result.Scheme, result.Target, result.Methods = r.schemeName(), r.target().Name, r.methods()
	if r.calibrated() {
		result.Samples = final.stats.Samples()
	}
	result.Warnings = append(result.Warnings, r.unmatched(final.module)...)
	for _, f := range final.quantized.Funcs {
		for _, op := range f.Ops {
			decision, planned := final.plan.Ops[op]
			if !planned || isFree(op) {
				continue
			}
			result.Ops++
			if decision.Precision != r.scheme().activations {
				result.Exceptions = append(result.Exceptions, exceptionOf(op, decision))
			}
		}
		j.warnOfUnreached(final, f)
	}
}

// isFree reports whether an op only converts or rearranges values, so that its type does not matter.
func isFree(op *ir.Op) bool {
	return slices.Contains(plan.Rearrangers, op.Kind) || slices.Contains([]string{"CAST", "SHAPE", "RANK"}, op.Kind)
}

func exceptionOf(op *ir.Op, decision plan.Decision) Exception {
	e := Exception{Op: cmp.Or(op.Custom, op.Kind), Precision: decision.Precision, Reason: decision.Reason}
	if len(op.Outputs) > 0 {
		e.Name = op.Outputs[0].Name
	}
	return e
}

func (j *job) warnOfUnreached(final *built, f *ir.Func) {
	unreached := func(op *ir.Op) bool {
		return final.plan.Ops[op].Reason == plan.Unreached && !ops.Named(op.Kind).Has(ops.Effects) && len(op.Calls) == 0
	}
	if !slices.ContainsFunc(f.Ops, unreached) {
		return
	}
	for _, entry := range final.quantized.Entries() {
		fed := func(set *dataset.Set) bool { return set.Signature.Key == entry.Key }
		if entry.Func == f && !slices.ContainsFunc(j.raw.data, fed) {
			j.warn("no sample reached the signature %q, so it stays float; give its samples with --data %s=FILE", entry.Key, entry.Key)
		}
	}
	for _, op := range graph.Ops(final.quantized) {
		switch {
		case op.Kind == "IF" && slices.Contains(op.Calls, f):
			j.warn("no sample reached the branch %q of %s, so it stays float; add samples for which %q is %t",
				f.Name, op, op.Inputs[0].Name, op.Calls[0] == f)
		case op.Kind == "WHILE" && op.Calls[1] == f:
			j.warn("no sample reached the body %q of %s, so it stays float; add samples for which the loop runs", f.Name, op)
		}
	}
}

func (j *job) refuseFloat() error {
	floats := slices.DeleteFunc(slices.Clone(j.result.Exceptions), func(e Exception) bool { return e.Precision != ir.Float32 })
	if !j.Recipe.FullInteger || len(floats) == 0 {
		return nil
	}
	return fmt.Errorf("--full-integer cannot be met, as these ops would stay float; change the model, or drop the flag:\n%s",
		strings.TrimRight(exceptionTable(floats, len(floats)), "\n"))
}

func (j *job) addSaveRestore(m *ir.Module) error {
	if j.Recipe.NoSaveRestore || j.Recipe.target().Embedded || len(graph.Variables(m)) == 0 {
		return nil
	}
	before := len(m.Signatures)
	if err := rewrite.AddSaveRestore(m); err != nil {
		return err
	}
	if before < 2 {
		j.note("The signatures \"save\" and \"restore\" snapshot the model's state. get_signature_runner() now needs the key %q; "+
			"--save-restore=false leaves them out.", m.Entries()[0].Key)
	}
	return nil
}

// score runs the model as it was read back, and reports on the best samples at hand.
func (j *job) score(written *ir.Module, winner candidate) (err error) {
	result := j.result
	run := func(m *ir.Module, data dataset.Data, layers bool) (*compare.Report, error) {
		return compare.Run(j.ctx, j.reference, m, data, compare.Options{Runtime: j.Runtime, Layers: layers})
	}
	switch {
	case len(j.Eval) > 0:
		result.ScoredOn = "evaluation"
		result.Accuracy, err = run(written, j.Eval, j.Layers)
	case winner.report != nil:
		result.ScoredOn, result.Accuracy = "held-out", winner.report
		if _, err = run(written, j.raw.some(2).data, false); err == nil && j.Layers {
			result.Accuracy, err = run(winner.built.quantized, j.raw.heldOut.data, true)
		}
	case len(j.raw.data) > 0:
		result.ScoredOn = "calibration"
		result.Accuracy, err = run(written, j.samplesFor(result.Recipe).some(samplesToScore).data, j.Layers)
	default:
		j.note("With no samples the model was read back and checked, but not run; --eval measures it.")
		return nil
	}
	if err != nil {
		return err
	}
	for _, warning := range result.Accuracy.Warnings {
		j.warn("%s", warning)
	}
	if slices.ContainsFunc(j.raw.data, (*dataset.Set).Random) {
		j.note("The samples are random, so this file only shows that the model converts: its accuracy means nothing.")
		return nil
	}
	if shortfall := j.shortfall(result.Accuracy); shortfall != "" && len(result.Missed) == 0 {
		j.warn("the budget held on held-out calibration samples, but on the evaluation samples %s", shortfall)
	}
	j.warnOfLoss()
	return nil
}
