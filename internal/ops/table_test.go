package ops

import (
	"math"
	"slices"
	"testing"
)

func TestRowsAreDistinctAndConsistent(t *testing.T) {
	tables := map[[2]any]*Table{}
	for _, op := range All() {
		if Named(op.Name) != op || Coded(op.Code) != op {
			t.Errorf("%s shares its name or code", op.Name)
		}
		names := map[string]bool{}
		for i, operand := range op.Operands {
			if names[operand.Name] || operand.Variadic && i < len(op.Operands)-1 {
				t.Errorf("%s: operand %q is repeated, or variadic before the end", op.Name, operand.Name)
			}
			names[operand.Name] = true
		}
		if op.Has(PerChannel) && op.Find(Weights) < 0 || op.Find(State) >= 0 && !op.Has(Effects) {
			t.Errorf("%s: its traits and roles disagree", op.Name)
		}
		if op.Options != nil {
			tag := [2]any{op.Options.Tag, op.Options.Second}
			if other := tables[tag]; other != nil && other != op.Options {
				t.Errorf("%s: another options table has the tag %v", op.Name, tag)
			}
			tables[tag] = op.Options
		}
	}
}

func TestNotation(t *testing.T) {
	op := row("X", 1, "p:shape w:filter b:bias? x... -> 2...", nil, 0, "a+b:3")
	want := []Operand{{"shape", Param, false, false}, {"filter", Weights, false, false}, {"bias", Bias, true, false}, {"x", Data, false, true}}
	if !slices.Equal(op.Operands, want) || op.MinOutputs != 2 || op.MaxOutputs != math.MaxInt {
		t.Errorf("got %+v", op)
	}
	if rule := op.Versions[0]; !slices.Equal(rule.Facts, []string{"a", "b"}) || rule.Number != 3 {
		t.Errorf("got the version rule %+v", rule)
	}
}

func TestRecurrentOperands(t *testing.T) {
	for name, want := range map[string][2]int{
		"UNIDIRECTIONAL_SEQUENCE_LSTM": {24, 18}, "LSTM": {24, 18}, "BIDIRECTIONAL_SEQUENCE_LSTM": {48, 35},
		"RNN": {5, 4}, "BIDIRECTIONAL_SEQUENCE_RNN": {12, 4}, "SVDF": {5, 4},
	} {
		if got := [2]int{len(Named(name).Operands), Named(name).Find(State)}; got != want {
			t.Errorf("%s: operands and first state are %v, want %v", name, got, want)
		}
	}
}
