package main

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/cmd/qtool/internal/bundle"
	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/language"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize"
	"github.com/qtool-dev/qtool/tflite"
)

// sectionResult says what became of a model in a bundle.
type sectionResult struct {
	Name       string `json:"name" doc:"the model's name in the bundle"`
	FloatBytes int    `json:"float_bytes" doc:"its size before"`
	Bytes      int    `json:"quantized_bytes" doc:"its size now"`
	Treatment  string `json:"treatment" doc:"whether it was quantized, and with samples or without"`
}

func tableOfSections(sections []sectionResult) string {
	if len(sections) < 2 {
		return ""
	}
	return "\n" + display.Table(lists.Map(sections, func(s sectionResult) []string {
		return []string{display.Short(s.Name, 40), display.Bytes(s.FloatBytes) + " -> " + display.Bytes(s.Bytes), s.Treatment}
	}))
}

// quantizeOthers treats the models of a bundle that the samples do not reach, and takes what stays in it off --max-flash.
// Those beside a language model are mostly transformers, which 8-bit weights suit even unseen. Others may not.
func (c *call) quantizeOthers(f *modelFile, opts *quantize.Options) (sections []sectionResult, err error) {
	rest := f.fileBytes - f.bytes
	for _, s := range f.bundle.Models {
		result := sectionResult{s.Name, len(s.Data), len(s.Data), "left as it was: the samples do not reach it, and --section would choose it"}
		switch {
		case s == f.section || f.embedders[s.Name] != nil:
			result.Treatment = map[bool]string{true: "quantized with the samples", false: "quantized without samples"}[c.IsSet("data")]
		case f.section.Name == bundle.Decoder:
			if result.Treatment, err = c.quantizeUnseen(s); err != nil {
				return nil, fmt.Errorf("%s: %w", f.path, err)
			}
		}
		sections, rest = append(sections, result), rest+len(s.Data)-result.FloatBytes+bundle.SectionAlignment
	}
	if limit := opts.MaxFlash; limit > 0 {
		if opts.MaxFlash -= rest; opts.MaxFlash <= 0 {
			return nil, usageError("--max-flash allows %d bytes, and the rest of the bundle alone takes %d; raise it", limit, rest)
		}
	}
	return sections, nil
}

func (c *call) quantizeUnseen(s *bundle.Section) (treatment string, err error) {
	m, err := readSection(s)
	if err != nil {
		return "", err
	}
	if slices.ContainsFunc(m.Values(), func(v *ir.Value) bool { return v.Quant != nil }) {
		return "left as it was: it is quantized already", nil
	}
	result, err := quantize.Run(c.ctx, m, nil, quantize.Options{Recipe: quantize.Recipe{Scheme: "dynamic"}, Runtime: c.runtimeOptions()})
	switch {
	case err != nil:
		return "left as it was: " + err.Error(), c.ctx.Err()
	case len(result.Model) >= len(s.Data) || !slices.ContainsFunc(result.Weights, func(w quantize.Weights) bool { return w.Type == ir.Int8 }):
		return "left as it was: it has no large weights", nil
	}
	s.Data = result.Model
	return "8-bit weights, without samples: its accuracy is unknown", nil
}

// replaceModel gives the sections that were quantized their new bytes, and returns those of the model without its embedders.
func (f *modelFile) replaceModel(model []byte) (_ []byte, err error) {
	if len(f.embedders) > 0 {
		m, err := tflite.Read(model)
		if err != nil {
			return nil, err
		}
		for name, embedder := range f.embedders {
			m, embedder = language.Split(m, name, embedder)
			if f.bundle.Model(name).Data, err = encode(embedder); err != nil {
				return nil, err
			}
		}
		if model, err = encode(m); err != nil {
			return nil, err
		}
	}
	if f.section != nil {
		f.section.Data = model
	}
	return model, nil
}
