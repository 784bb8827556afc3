package ops

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
)

var (
	all    = slices.SortedFunc(slices.Values(slices.Concat(rows, stableHLO)), func(a, b *Op) int { return cmp.Compare(a.Code, b.Code) })
	byName = index(func(op *Op) string { return op.Name })
	byCode = index(func(op *Op) int32 { return op.Code })
)

func index[K comparable](key func(*Op) K) map[K]*Op {
	found := map[K]*Op{}
	for _, op := range all {
		found[key(op)] = op
	}
	return found
}

var roles = map[string]Role{"w": Weights, "b": Bias, "p": Param, "s": State}

// row builds an op from the notation that table.go explains.
func row(name string, code int32, signature string, options *Table, traits Traits, versions string) *Op {
	op := &Op{Name: name, Code: code, MinOutputs: 1, MaxOutputs: 1, Options: options, Traits: traits}
	operands, outputs, counted := strings.Cut(signature, "-> ")
	for word := range strings.FieldsSeq(operands) {
		var operand Operand
		word, operand.Variadic = strings.CutSuffix(word, "...")
		word, operand.Optional = strings.CutSuffix(word, "?")
		if role, rest, marked := strings.Cut(word, ":"); marked {
			operand.Role, word = roles[role], rest
		}
		operand.Name = word
		op.Operands = append(op.Operands, operand)
	}
	if counted {
		least, open := strings.CutSuffix(outputs, "...")
		op.MinOutputs, op.MaxOutputs = count(least), count(least)
		if open {
			op.MaxOutputs = math.MaxInt
		}
	}
	for rule := range strings.FieldsSeq(versions) {
		facts, version, _ := strings.Cut(rule, ":")
		op.Versions = append(op.Versions, Version{strings.Split(facts, "+"), count(version)})
	}
	return op
}

func count(digits string) int {
	n, err := strconv.Atoi(digits)
	if err != nil {
		panic(err) // A slip in the table, which stops every test.
	}
	return n
}

func (op *Op) weightAxis(axis int) *Op {
	op.WeightAxis = axis
	return op
}
