package ir

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/ops"
)

// verifyForm checks an op against its row of the op table.
func verifyForm(op *Op) error {
	row := ops.Named(op.Kind)
	calls, listed := row.Calls()
	switch {
	case row == nil:
		return errors.New("there is no such kind of op")
	case (op.Kind == "CUSTOM") != (op.Custom != ""):
		return errors.New("custom ops, and no others, must have a name")
	case op.Kind != "CUSTOM" && (len(op.CustomOptions)+len(op.Bytecode) > 0 || op.CustomVersion != 0):
		return errors.New("only custom ops have custom options")
	case len(op.Outputs) < row.MinOutputs || len(op.Outputs) > row.MaxOutputs:
		return fmt.Errorf("it has %d outputs; want %d", len(op.Outputs), row.MinOutputs)
	case len(op.Calls) != calls && !listed:
		return fmt.Errorf("it calls %d functions; want %d", len(op.Calls), calls)
	case len(op.Calls) == 0 && op.Kind == "STABLEHLO_CASE":
		return errors.New("it has no branch")
	}
	var first string // of the bad options, so that the error is always the same
	var fault error
	for name, value := range op.Options {
		if err := verifyOption(row.Field(name), value); err != nil && (fault == nil || name < first) {
			first, fault = name, err
		}
	}
	if fault != nil {
		return fmt.Errorf("option %q %w", first, fault)
	}
	return verifyOperands(op, row)
}

func verifyOperands(op *Op, row *ops.Op) error {
	last := len(row.Operands) - 1
	if len(op.Inputs) > last+1 && (last < 0 || !row.Operands[last].Variadic) {
		return fmt.Errorf("it has %d operands; want at most %d", len(op.Inputs), last+1)
	}
	for i := range max(len(op.Inputs), last+1) {
		operand := row.Operands[min(i, last)]
		gapInList := operand.Variadic && i < len(op.Inputs) && op.Kind != "CUSTOM"
		if op.Input(i) == nil && (!operand.Optional || gapInList) {
			return fmt.Errorf("operand %d (%s) is absent", i, operand.Name)
		}
	}
	return nil
}

func verifyOption(field *ops.Field, value any) error {
	if field == nil {
		return errors.New("does not exist for this kind of op")
	}
	if reflect.TypeOf(value) != reflect.TypeOf(field.Default) {
		return fmt.Errorf("is a %T; want a %T", value, field.Default)
	}
	if field.Enum != nil && !slices.Contains(field.Enum, value.(string)) {
		return fmt.Errorf("is %q; want one of %s", value, strings.Join(field.Enum, ", "))
	}
	numbers, _ := value.([]int)
	if n, ok := value.(int); ok && field.Wire == ops.Int {
		numbers = []int{n}
	}
	if field.Wire != ops.Longs && slices.ContainsFunc(numbers, func(n int) bool { return n < math.MinInt32 || n > math.MaxInt32 }) {
		return fmt.Errorf("is %v, which does not fit 32 bits", value)
	}
	return nil
}
