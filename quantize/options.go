package quantize

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/suggest"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// Options steers [Run]. The zero value gives an int8 model for LiteRT with float inputs and outputs.
type Options struct {
	Recipe Recipe
	// Effort is "standard" (the default), "fast" or "thorough". It does not matter if the recipe lists its methods.
	Effort string
	// Without names the methods that must not be used.
	Without []string
	// MinSQNR, in dB, and MaxDrop, in points of accuracy, are budgets that ops are widened to meet.
	MinSQNR, MaxDrop *float64
	// Stats, if not nil, takes the place of calibration.
	Stats *calibrate.Stats
	// Eval holds samples to report on.
	Eval dataset.Data
	// Layers also measures each layer of the result, and draws findings from that.
	Layers bool
	// InitialState holds real values, by name, at which resource variables are to start.
	InitialState map[string]ir.Tensor
	Runtime      runtime.Options
	// AfterPass, if not nil, is shown the module that each pass leaves on the way to the result.
	AfterPass func(pass string, m *ir.Module)
}

// OptionError tells of options that are unknown or do not go together.
type OptionError string

func (e OptionError) Error() string { return string(e) }

func optionError(format string, args ...any) error { return OptionError(fmt.Sprintf(format, args...)) }

// oneOf accepts an empty word too.
func oneOf(what, word string, words ...string) error {
	if word == "" || slices.Contains(words, word) {
		return nil
	}
	return optionError("%s is one of %s, not %q%s", what, strings.Join(words, ", "), word, suggest.Hint(word, words))
}

func (o Options) check() error {
	errs := []error{oneOf("effort", o.Effort, "standard", "fast", "thorough"), o.Recipe.check()}
	for _, method := range o.Without {
		errs = append(errs, oneOf("a method", method, allMethods...))
	}
	if o.MaxDrop != nil && !(*o.MaxDrop >= 0) {
		errs = append(errs, optionError("--max-drop is a number of points from 0 up, not %v", *o.MaxDrop))
	}
	if o.MinSQNR != nil && !finite(*o.MinSQNR) {
		errs = append(errs, optionError("--min-sqnr is a finite number of decibels, not %v", *o.MinSQNR))
	}
	return cmp.Or(errs...)
}

func (o Options) hasBudget() bool { return o.MinSQNR != nil || o.MaxDrop != nil }

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat32 }
