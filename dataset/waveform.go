package dataset

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

var (
	waveformWords = regexp.MustCompile(`(?i)wav|pcm`)
	featureWords  = regexp.MustCompile(`(?i)spectr|mfcc|fbank|stft|fft|cepstr|magnitude|feature|fingerprint|embedding|(^|[^a-z]|log)(mels?|spec|mag|feats?)($|[^a-z])`)
	reshapes      = lists.Set("RESHAPE", "EXPAND_DIMS", "SQUEEZE", "QUANTIZE", "DEQUANTIZE", "CAST")
)

// doubtWaveform warns if WAV files feed an input that seems made for features of sound.
func (l *loader) doubtWaveform(s *Set) {
	if recorded := s.recorded(); len(recorded) > 0 {
		if sign := s.signOfFeatures(recorded[0].sound); sign != "" {
			l.notef("input %s is unlikely to take a waveform, since %s; if it takes a spectrum or other features, "+
				"compute those as in training, and give them as arrays in place of WAV files", recorded[0].sound.in, sign)
		}
	}
}

func (s *Set) signOfFeatures(r recording) string {
	const (
		leastFeatures, leastBins, mostBins = 8, 65, 4097
		// In parts of a second: streams take at least a short frame, and a model without state needs more to go by.
		shortFrame, shortClip = 125, 10
	)
	names, steps := r.in.port+" "+r.in.Name, r.window-1
	if waveformWords.MatchString(names) {
		return ""
	} else if featureWords.MatchString(names) {
		return "its name speaks of features"
	} else if len(squeezed(r.in.Shape)) == 0 {
		return ""
	}
	first := firstOp(s.Signature.Func, r.in.Value)
	switch {
	case r.window >= leastBins && r.window <= mostBins && steps%8 == 0 && r.rate%r.window != 0:
		return fmt.Sprintf("%d values are the spectrum of an FFT of %d", r.window, 2*steps)
	case r.window >= leastFeatures && r.window*shortFrame < r.rate:
		return fmt.Sprintf("%d values are under %d ms of sound", r.window, 1000/shortFrame)
	case first == nil:
	case first.Kind == "FULLY_CONNECTED" && !s.ordered && r.window*shortClip < r.rate:
		return "a dense layer reads all of so short a window at once"
	case (first.Kind == "CONV_2D" || first.Kind == "DEPTHWISE_CONV_2D") && len(first.Inputs[1].Shape) == 4 && slices.Min(first.Inputs[1].Shape[1:3]) > max(1, r.stored):
		return fmt.Sprintf("the model reads it as a picture of shape %s", first.Inputs[0].Shape)
	}
	return ""
}

// firstOp finds the op that first computes with a value, if there is just one.
func firstOp(f *ir.Func, v *ir.Value) *ir.Op {
	links := graph.Link(f)
	op := links.OnlyUser(v)
	for op != nil && reshapes[op.Kind] {
		op = links.OnlyUser(op.Outputs[0])
	}
	return op
}
