package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
)

// The causes choose among the remedies of this file, which alone words them, and names flags.
const (
	fixInputRange = "calibrate on samples that are prepared like these (--normalize, or --mean and --std); or --input-range"
	moreSamples   = "calibrate on more samples, and on ones like these (--data)"
	likeSamples   = "calibrate on samples like these (--data)"
	uncutRanges   = "--ranges minmax (if not yet used)"
	splitOutputs  = "--split-outputs gives each part its own scale"
	widerScheme   = "--scheme int16x8"
)

// pin makes the layer's values, with zero, the range of an input or an output.
func (l *Layer) pin(side, port string) string {
	return fmt.Sprintf("--%s-range '%s=%.3g,%.3g'", side, display.Name(port), min(l.Min, 0), max(l.Max, 0))
}

// anyOf joins the remedies that are not empty, each once.
func anyOf(remedies ...string) string {
	return strings.Join(slices.Compact(slices.DeleteFunc(remedies, func(remedy string) bool { return remedy == "" })), "; or ")
}

// atEffort words what an effort would do, and is empty if the model was made with that or more.
func (d *Diagnosis) atEffort(effort, effect string) string {
	efforts := []string{"fast", "standard", "thorough"}
	switch {
	case d.Effort == "":
		return "--effort " + effort + " (if not yet used) " + effect
	case slices.Index(efforts, d.Effort) < slices.Index(efforts, effort):
		return "--effort " + effort + " " + effect
	}
	return ""
}

// atFloatPorts is atEffort for what the standard effort does only between inputs and outputs that are float.
func (d *Diagnosis) atFloatPorts(effect string) string {
	if d.integerPorts {
		return ""
	}
	return d.atEffort("standard", effect)
}

// budget asks for a sound result or, where that is near, for a third of the error. It never widens a port.
func (d *Diagnosis) budget() string {
	text := fmt.Sprintf("--min-sqnr %.0f widens the layers that need it", min(max(d.SQNR+10, metric.SoundSQNR), CleanSQNR))
	if d.Task.Misleading {
		text = fmt.Sprintf("--max-drop %v widens the layers that need it", d.Tolerated)
	}
	if d.integerPorts {
		return "--io float32 " + text + ", if the target runs float"
	}
	return text
}

// widen gives the flags with which the values of a layer and its peers are not rounded, or a budget if that takes many.
func (d *Diagnosis) widen(l *Layer) string {
	const most = 6
	var flags []string
	add := func(flag string) {
		if !slices.Contains(flags, flag) {
			flags = append(flags, flag)
		}
	}
	for _, peer := range l.peers {
		around, atPort := d.around(peer)
		if atPort {
			add("--io float32")
		}
		for _, op := range around {
			original := d.matching.original(op.Outputs[0])
			if original == nil || original.Name == "" || len(flags) > most {
				return d.budget()
			}
			add(d.keepFloatFlag(original.Name))
		}
	}
	if flags == nil {
		return d.budget()
	}
	return strings.Join(flags, " ")
}

// around lists the integer ops that make and read a layer's value, which is rounded as long as any is left,
// and says whether an integer port holds it. Reshapes are left out, since they follow their neighbours.
func (d *Diagnosis) around(l *Layer) (around []*ir.Op, atPort bool) {
	q := d.matching.quantized
	if op := q.Producer[d.matching.toQuantized[l.float]]; op != nil && op.Outputs[0].Quant != nil {
		around = append(around, op)
	}
	for values := []*ir.Value{l.quantized}; len(values) > 0 && len(around) < nearby; values = values[1:] {
		v := values[0]
		atPort = atPort || d.integerPorts && v.Quant != nil && (q.Producer[v] == nil || q.IsOutput(v))
		for _, use := range q.Uses[v] {
			if use.Op == nil || len(use.Op.Outputs) == 0 {
				continue
			}
			row := ops.Named(use.Op.Kind)
			if v.Quant != nil && !converts(use.Op) && !row.Has(ops.Reshapes) {
				around = append(around, use.Op)
			}
			if converts(use.Op) || v.Quant != nil && row.Has(ops.Moves) {
				values = append(values, use.Op.Outputs...)
			}
		}
	}
	return around, atPort
}

// keepFloat gives the flag with which a layer's weights are not rounded.
func (d *Diagnosis) keepFloat(l *Layer) string {
	if l.Name == "" {
		return d.budget()
	}
	return d.keepFloatFlag(l.Name)
}

// keepFloatFlag names a value by the first part of its name that no other has, since converters join the names of
// fused ops with semicolons.
func (d *Diagnosis) keepFloatFlag(name string) string {
	pattern := name
	for part := range strings.SplitSeq(name, ";") {
		shared := func(other *Layer) bool { return other.Name != name && strings.Contains(other.Name, part) }
		if part != "" && !slices.ContainsFunc(d.Layers, shared) {
			pattern = part
			break
		}
	}
	return "--keep-float '" + strings.Map(wildcardIfUnsafe, pattern) + "'"
}

// splits reports whether a value becomes an output that --split-outputs can divide.
func (d *Diagnosis) splits(v *ir.Value) bool {
	becomes := d.follow(v, ops.Moves)
	chosen := func(output *ir.Value) bool {
		return slices.ContainsFunc(becomes, func(v *ir.Value) bool { return v.ID == output.ID })
	}
	return len(rewrite.SplitOutputs(d.float.Clone(), chosen)) > 0
}

// wildcardIfUnsafe replaces what would not survive being printed and pasted between a shell's quotes.
func wildcardIfUnsafe(r rune) rune {
	if r == '\'' || r == ' ' || !unicode.IsPrint(r) {
		return '?'
	}
	return r
}
