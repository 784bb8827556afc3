// Package verdict puts into words what a run did and found, with the flags that would change it.
// The stages and the search only return data; all their notes and warnings are worded here.
package verdict

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/cost"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/decoder"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
	"github.com/qtool-dev/qtool/quantize/internal/search"
)

// Run holds the facts of a finished run.
type Run struct {
	// Model, Data and Asked are what the user gave.
	Model *ir.Module
	Data  dataset.Data
	Asked recipe.Recipe
	search.Options
	// Outcome has a Final that has been through all stages.
	search.Outcome
	// Decoder is not nil if that package made the outcome.
	Decoder *decoder.Outcome
	// Float is the model that times are held against, and Cost that of the written file.
	Float *ir.Module
	Cost  cost.Estimate
	// Check is the written file's report on calibration samples, and Accuracy the one that the user is shown.
	// Both are nil without samples. Eval holds the samples behind Accuracy, if the user gave any for that.
	Check, Accuracy *compare.Report
	Eval            dataset.Data
	// Advise words what would mend the damage, or meet the budget.
	Advise func() string
}

// Verdict is what there is to say.
type Verdict struct {
	Notes, Warnings, Missed []string
	// ChangesInterface says that a note tells of something that an app must do differently.
	ChangesInterface bool
	// Sound says that the accuracy was measured, and gave no cause for doubt.
	Sound bool
	// SamplesNeeded is not 0 if the samples are too few to tell whether the budget holds.
	SamplesNeeded int
}

// topics lists what is looked into, in the order in which it is told.
var topics = []func(*Verdict, Run){
	(*Verdict).inputs, (*Verdict).composites, (*Verdict).folding, (*Verdict).adaptation, (*Verdict).search,
	(*Verdict).unmatchedRules, (*Verdict).weights, (*Verdict).matrices, (*Verdict).unreached, (*Verdict).feedBack, (*Verdict).idleOptions,
	(*Verdict).state, (*Verdict).target, (*Verdict).mediaPipe, (*Verdict).limits, (*Verdict).trade, (*Verdict).accuracy,
}

// Of words a run.
func Of(run Run) (v Verdict) {
	for _, topic := range topics {
		topic(&v, run)
	}
	return v
}

// MostNamed is how many ops or outputs a sentence has room to name.
const MostNamed = 8

// Names lists some names of ops.
func Names(names []string) string {
	quoted := lists.Map(names, func(name string) string { return strconv.Quote(display.Label(name, 36)) })
	return display.List(quoted, MostNamed)
}

func (v *Verdict) warn(format string, args ...any) {
	addOnce(&v.Warnings, fmt.Sprintf(format, args...))
}

func (v *Verdict) note(format string, args ...any) { addOnce(&v.Notes, fmt.Sprintf(format, args...)) }

// noteForApps notes a change in how the model is called.
func (v *Verdict) noteForApps(format string, args ...any) {
	v.ChangesInterface = true
	v.note(format, args...)
}

func addOnce(texts *[]string, text string) {
	if !slices.Contains(*texts, text) {
		*texts = append(*texts, text)
	}
}
