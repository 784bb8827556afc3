package quantize

import (
	"github.com/qtool-dev/qtool/compare"
	"github.com/qtool-dev/qtool/cost"
	"github.com/qtool-dev/qtool/ir"
)

// Result is a quantized model, and what is known of it. It prints as the verdict.
type Result struct {
	// Model holds the bytes of the .tflite file. Those of a large one are mapped from a temporary file, until the program ends.
	Model []byte
	// Recipe is what the run decided. With the same model and samples it gives the same bytes.
	Recipe Recipe
	// Plan says how each value is stored, and why.
	Plan string

	Scheme     string          `json:"scheme" doc:"the scheme"`
	Target     string          `json:"target" doc:"the target"`
	Bytes      int             `json:"quantized_bytes" doc:"the size of the quantized file"`
	Cost       cost.Estimate   `json:"cost" doc:"what it takes on the target"`
	Samples    int             `json:"calibration_samples" doc:"how many samples set the ranges"`
	Methods    []string        `json:"methods" doc:"the accuracy methods that were used"`
	Ops        int             `json:"ops" doc:"how many ops work on real values, leaving out those that only convert or rearrange"`
	Exceptions []Exception     `json:"exceptions" doc:"those of them that are not in the scheme's type, such as ops left in float"`
	Weights    []Weights       `json:"weights" doc:"how many weights are stored in each type"`
	Ports      []Port          `json:"ports" doc:"the inputs and outputs"`
	Inputs     []compare.Input `json:"calibration_inputs" doc:"the range of each input in the calibration samples"`
	ScoredOn   string          `json:"scored_on,omitempty" doc:"the samples behind accuracy: evaluation, held-out (calibration samples, before the final fit) or calibration"`
	Accuracy   *compare.Report `json:"accuracy,omitempty" doc:"the quantized model against the float one; absent with no samples"`
	Guard      *Guard          `json:"guard,omitempty" doc:"how the recipe was chosen; absent if there was only one"`
	Widening   *Widening       `json:"widening,omitempty" doc:"what meeting a budget cost; absent with no budget"`
	Missed     []string        `json:"missed" doc:"the budgets, target rules and checks that the model does not meet"`
	Notes      []string        `json:"notes" doc:"what else a user of the model should know"`
	Warnings   []string        `json:"warnings" doc:"doubts about the model, the data or the options"`

	Tokens        int           `json:"calibration_tokens,omitempty" doc:"for a language model: how many tokens its weights were fitted on"`
	BitsPerWeight float64       `json:"bits_per_weight,omitempty" doc:"for a language model: the bits of the file over the number of weights"`
	Continuation  *Continuation `json:"continuation,omitempty" doc:"for a language model: how both models go on from the start of a text"`

	// dropsIn says that the accuracy gave no cause for doubt, and that an app need do nothing differently.
	dropsIn bool
	// widened says that ops were made wider after the recipes were compared.
	widened bool
	// widerWeights names the ops of which a budget widened only the weights. The others are among the exceptions.
	widerWeights []string
}

// Continuation is what two language models make of a prompt, if each always takes its likeliest token.
type Continuation struct {
	Prompt    string `json:"prompt" doc:"the prompt; with no tokenizer, this and the others are ids"`
	Float     string `json:"float" doc:"what the float model writes"`
	Quantized string `json:"quantized" doc:"what the quantized model writes"`
}

// Exception is an op that does not compute in the scheme's type.
type Exception struct {
	Op        string   `json:"op" doc:"the kind of op"`
	Name      string   `json:"name" doc:"the name of its first output"`
	Precision ir.DType `json:"precision" doc:"the type that it computes in"`
	Reason    string   `json:"reason" doc:"why"`
	Dynamic   bool     `json:"dynamic" doc:"whether it is a float op that rounds its input as it runs, to multiply by integer weights"`
}

// Port is an input or output of the quantized model.
type Port struct {
	Signature string   `json:"signature" doc:"the signature's key; empty if the model has none"`
	Name      string   `json:"name" doc:"the port's name"`
	Input     bool     `json:"input" doc:"whether it is an input"`
	Type      ir.DType `json:"type" doc:"its element type"`
	Scale     float32  `json:"scale,omitempty" doc:"if it is quantized: real = scale * (stored - zero_point)"`
	ZeroPoint int      `json:"zero_point" doc:"the stored value that means 0"`
}

// Weights counts the elements of one type in constants of two or more axes.
type Weights struct {
	Type  ir.DType `json:"type" doc:"the type that they are stored in"`
	Count int      `json:"count" doc:"how many there are"`
}

// Guard tells how recipes did on calibration samples that they were not fitted on.
type Guard struct {
	Samples    int     `json:"samples" doc:"how many samples were held out"`
	Trials     []Trial `json:"trials" doc:"the recipes that were compared"`
	SQNR       float64 `json:"sqnr" doc:"the winner's worst SQNR, in dB"`
	MinMaxSQNR float64 `json:"minmax_sqnr" doc:"that of plain min/max, or with float activations of plain rounding"`
	ByTask     bool    `json:"by_task" doc:"whether the task's figure ranked the recipes, in place of SQNR"`
}

// Trial is one recipe's score.
type Trial struct {
	Methods      []string `json:"methods" doc:"its accuracy methods"`
	Equalization float64  `json:"equalization" doc:"how far it equalizes channels, 0 to 1"`
	Ranges       string   `json:"ranges" doc:"its estimator"`
	Bytes        int      `json:"bytes" doc:"the size of its file"`
	SQNR         float64  `json:"sqnr" doc:"its worst SQNR, in dB"`
	ArenaBytes   int      `json:"arena_bytes" doc:"an estimate of its working memory"`
	Time         float64  `json:"time" doc:"an estimate of its time, in the unit of cost.time"`
}

// Widening is the price of an accuracy budget.
type Widening struct {
	Ops           []Exception `json:"ops" doc:"the ops that were widened; where only the weights were, precision is theirs"`
	Bytes         int         `json:"bytes" doc:"how much larger the file became"`
	MultiplyAdds  float64     `json:"multiply_adds" doc:"the widened ops' share of all multiply-adds, 0 to 1"`
	SamplesNeeded int         `json:"samples_needed,omitempty" doc:"if the samples are too few to tell whether the budget holds: about how many it takes"`
}
