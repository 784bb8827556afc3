package dataset

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/ir"
)

const (
	fewSamples = 32
	// The checks read evenly spaced samples: mostChecked, or as few as leastChecked to stay near checkedBytes.
	leastChecked, mostChecked = 16, 256
	checkedBytes              = 8 << 20
	// notablePercent of the samples may be repeated or constant in ordinary data.
	notablePercent = 10
)

// Warnings says why the data may calibrate badly: samples are too few, repeated, constant or unscaled pixels. It reads
// a bounded part of each set, and leaves any error in that to the first use of the sample.
func (d Data) Warnings() []string {
	var warnings []string
	for _, s := range d {
		for _, warning := range s.warnings() {
			if len(d) > 1 {
				warning = fmt.Sprintf("signature %q: %s", s.Signature.Key, warning)
			}
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

func (s *Set) warnings() (warnings []string) {
	if s.Random() || s.madeUp {
		return nil
	}
	if s.Len() < fewSamples {
		warnings = append(warnings, fmt.Sprintf("only %s: ranges from so few may clip real inputs; a hundred or more are usual", display.Count(s.Len(), "sample")))
	}
	sampleBytes := 1
	for _, in := range s.inputs() {
		sampleBytes += in.Bytes()
	}
	checked := min(s.Len(), mostChecked, max(leastChecked, checkedBytes/sampleBytes))
	glances := make([]*glance, checked)
	onAllCores(checked, func(i int, sample *Sample) { glances[i] = s.glanceAt(i*s.Len()/checked, sample) })
	var repeated, constant []string
	seen, raw, oneToken := map[digest]string{}, map[int]rawPixels{}, false
	for _, g := range glances {
		if g == nil {
			return warnings
		}
		for i, r := range g.raw {
			if before, ok := raw[i]; ok {
				r.lo, r.hi = min(r.lo, before.lo), max(r.hi, before.hi)
			}
			raw[i] = r
		}
		if oneToken = g.oneToken; g.constant {
			constant = append(constant, g.name)
		} else if first, ok := seen[g.digest]; ok {
			repeated = append(repeated, g.name+" equals "+first)
		} else {
			seen[g.digest] = g.name
		}
	}
	for i, in := range s.inputs() {
		if r := raw[i]; r.hi > 1 { // Zeros and ones are a mask.
			warnings = append(warnings, fmt.Sprintf("input %q takes float32, but its samples are %s, from %s: scale them as in training "+
				"(most models take 0..1 or -1..1), or save them as floats if the model does take raw pixels", in.port, r.stored, display.Span(r.lo, r.hi)))
		}
	}
	if 100*len(repeated) >= notablePercent*checked && checked > 0 && !oneToken { // Texts repeat their tokens.
		warnings = append(warnings, fmt.Sprintf("%d of %d samples checked are duplicates (%s), which add nothing to the ranges; "+
			"check that the data was not saved from a reused buffer", len(repeated), checked, repeated[0]))
	}
	if 100*len(constant) >= notablePercent*checked && checked > 0 {
		warnings = append(warnings, fmt.Sprintf("%d of %d samples checked are constant, with one value throughout (%s is); "+
			"check the preprocessing", len(constant), checked, constant[0]))
	}
	return warnings
}

// glance is what the checks need of one sample.
type glance struct {
	name               string
	digest             digest
	constant, oneToken bool
	raw                map[int]rawPixels
}

// glanceAt returns nil if the sample cannot be read.
func (s *Set) glanceAt(index int, sample *Sample) *glance {
	if s.Read(index, sample) != nil {
		return nil
	}
	in := sample.Inputs
	oneToken := len(in) == 1 && in[0].DType == ir.Int32 && in[0].Shape.Elements() == 1
	return &glance{sample.Name, digestOf(in), isConstant(in), oneToken, s.rawPixelsOf(index, sample)}
}

// rawPixels is the range of the integers that feed a float image.
type rawPixels struct {
	stored string
	lo, hi float32
}

// rawPixelsOf gives the ranges of a sample by input. An input whose metadata gives its range is left out.
func (s *Set) rawPixelsOf(index int, sample *Sample) map[int]rawPixels {
	p, _ := s.locate(index)
	ranges := map[int]rawPixels{}
	for i, in := range p.inputs {
		stored := sample.read[i].DType.String()
		if p.whole[in.port] {
			stored = "integers"
		} else if _, most := sample.read[i].DType.Limits(); most == 0 {
			continue
		}
		layout, isImage := rasterOf(sample.Inputs[i].Shape)
		if _, stated := statedNormalization(s.module, in); stated || in.DType != ir.Float32 || !isImage || min(layout.size.X, layout.size.Y) < leastImageSide {
			continue
		}
		ranges[i] = rawPixels{stored, slices.Min(sample.Inputs[i].Floats()), slices.Max(sample.Inputs[i].Floats())}
	}
	return ranges
}

// digest joins two checksums that processors compute at the speed of memory.
type digest struct{ ieee, castagnoli uint32 }

func digestOf(inputs []ir.Tensor) (d digest) {
	castagnoli := crc32.MakeTable(crc32.Castagnoli)
	for _, t := range inputs {
		d = digest{crc32.Update(d.ieee, crc32.IEEETable, t.Data), crc32.Update(d.castagnoli, castagnoli, t.Data)}
	}
	return d
}

// isConstant reports whether some input has several elements, and none has two that differ.
func isConstant(inputs []ir.Tensor) bool {
	varies := func(t ir.Tensor) bool {
		size := t.DType.Bits() / 8
		return size == 0 || len(t.Data) > size && !bytes.Equal(t.Data[size:], t.Data[:len(t.Data)-size])
	}
	return slices.ContainsFunc(inputs, func(t ir.Tensor) bool { return t.Shape.Elements() > 1 }) && !slices.ContainsFunc(inputs, varies)
}
