package metric

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"
)

// Unit says how a figure is written, and what a point of loss is.
type Unit int

// The units.
const (
	Percent  Unit = iota // a point is a percentage point
	Fraction             // a point is 0.01
	Relative             // lower is better, and a point is one percent of the float model's figure
)

// Figure describes one of the figures that metrics give.
type Figure struct {
	Title string
	// Says words the quantized model's figure, for one that takes the float model for the truth.
	Says  string
	Unit  Unit
	Lower bool // is better
	// Tolerated is the most points that may be lost before the model is called damaged. With 0, the figure is only shown.
	Tolerated float64
	// Budgeted says that a limit to the drop bounds it. Hits says that it counts samples that are right.
	Budgeted, Hits bool
}

// Format writes a value of the figure.
func (f Figure) Format(x float64) string {
	switch {
	case f.Unit == Percent:
		return fmt.Sprintf("%.2f%%", x)
	case math.Abs(x) >= 1e4 && math.Abs(x) < 1e9:
		return fmt.Sprintf("%.0f", x)
	case f.Lower && f.Unit == Fraction:
		return fmt.Sprintf("%.2g", x)
	}
	return fmt.Sprintf("%.4g", x)
}

// Figures holds the figures by the names that reports give them.
var Figures = map[string]Figure{
	"top1":       {Title: "top-1", Tolerated: 3, Budgeted: true, Hits: true},
	"top5":       {Title: "top-5", Tolerated: 3, Hits: true},
	"f1":         {Title: "F1", Tolerated: 3, Budgeted: true},
	"auc":        {Title: "AUC", Tolerated: 3},
	"map":        {Title: "mAP", Tolerated: 3, Budgeted: true},
	"ap50":       {Title: "AP50"},
	"mean_iou":   {Title: "mean IoU", Tolerated: 3, Budgeted: true},
	"mae":        {Title: "mean error", Unit: Relative, Lower: true, Tolerated: 10, Budgeted: true},
	"perplexity": {Title: "perplexity", Unit: Relative, Lower: true, Tolerated: 10, Budgeted: true},

	// These take the float model for the truth.
	"agreement":         {Title: "same answer", Says: "%s of the answers are the same", Tolerated: 10, Budgeted: true, Hits: true},
	"probability_error": {Title: "error in probability", Says: "probabilities move by %s", Unit: Fraction, Lower: true, Tolerated: 5},
	"map_agreement":     {Title: "mAP on float's boxes", Says: "mAP on the float model's boxes is %s", Tolerated: 25, Budgeted: true},
	"score_error":       {Title: "error in the best score", Says: "the best score moves by %s", Unit: Fraction, Lower: true, Tolerated: 5},
	"mask_agreement":    {Title: "IoU with float's masks", Says: "IoU with the float model's masks is %s", Tolerated: 10, Budgeted: true},
	"relative_error":    {Title: "error over variation", Says: "the error is %s of the outputs' variation", Unit: Fraction, Lower: true, Budgeted: true},
	"cosine":            {Title: "cosine", Says: "the cosine is %s", Unit: Fraction, Tolerated: 2, Budgeted: true},
	"neighbour_recall":  {Title: "same neighbours", Says: "%s of the nearest neighbours are the same", Tolerated: 20},
	"kl":                {Title: "KL divergence", Says: "the KL divergence is %s", Unit: Fraction, Lower: true, Tolerated: 10, Budgeted: true},
	"same_token":        {Title: "same next token", Says: "%s of the next tokens are the same", Tolerated: 20},
}

// Score is a figure of both models, with the 95% interval of the quantized model's less the float model's.
type Score struct {
	Name                        string
	Float, Quantized, Low, High float64
	// Chance is what guessing scores, if that is known.
	Chance float64
}

// NearChance reports whether the float model wins less than a tenth of the way from guessing to a full score.
func (s Score) NearChance() bool {
	parts := 10.0
	if s.Name == "map" { // Small detectors earn little of it.
		parts = 50
	}
	return Figures[s.Name].Unit == Percent && s.Float < s.Chance+(100-s.Chance)/parts
}

// score gives the means of a figure that each sample has.
func (p Paired) score(name string) Score {
	figure, unit := Figures[name], 1.0
	if figure.Unit == Percent {
		unit = 100
	}
	low, high := p.Interval(figure.Hits)
	n := float64(p.Count)
	return Score{Name: name, Float: unit * p.Float / n, Quantized: unit * p.Quantized / n, Low: unit * low, High: unit * high}
}

// Folds is the number of parts that samples are dealt to.
const Folds = 16

// folds marks those that have samples.
type folds [Folds]bool

// jackknife gives a figure of the whole set. figure works it out for the float model (0) or the quantized one (1)
// without one fold, or with all for -1.
func (used *folds) jackknife(name string, figure func(model, without int) float64) Score {
	s := Score{Name: name, Float: figure(0, -1), Quantized: figure(1, -1), Low: math.Inf(-1), High: math.Inf(1)}
	var changes []float64
	for fold, has := range used {
		if !has {
			continue
		}
		if change := figure(1, fold) - figure(0, fold); Finite(change) {
			changes = append(changes, change)
		}
	}
	if n := float64(len(changes)); n > 1 {
		margin := studentsT(n) * math.Sqrt(max((n-1)*stat.PopVariance(changes, nil), 0))
		s.Low, s.High = s.Quantized-s.Float-margin, s.Quantized-s.Float+margin
	}
	return s
}

// byFold holds a sum for each fold.
type byFold [Folds]float64

func (sums *byFold) without(left int) (sum float64) {
	for fold, x := range sums {
		if fold != left {
			sum += x
		}
	}
	return sum
}
