package ir

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/qtool-dev/qtool/internal/memory"
	"github.com/qtool-dev/qtool/internal/ops"
)

const textVersion = 1

// Format returns the text form of a module, from which [Parse] recovers all but the IDs of its values.
func Format(m *Module) string { return (&printer{}).module(m) }

// FormatBrief is like [Format], but leaves out long constants and lists, so that it is for people alone.
func FormatBrief(m *Module) string { return (&printer{brief: true}).module(m) }

type printer struct {
	strings.Builder
	brief  bool
	funcs  labels[*Func]
	values labels[*Value]
	uses   map[*Value]int
	// holders counts the constants that hold the same bytes, and shared numbers those that have been written.
	holders, shared map[memory.Region]int
}

// labels gives each item a word to go by: its name if that will do, and otherwise a number.
type labels[T comparable] struct {
	of       map[T]string
	taken    map[string]bool
	numbered int
}

var plainWord = regexp.MustCompile(`^[A-Za-z][\w./]{0,39}$`)

// declare labels an item, and returns the label together with the name if they differ.
func (l *labels[T]) declare(item T, name string) string {
	if l.of == nil {
		l.of, l.taken = map[T]string{}, map[string]bool{}
	}
	if plainWord.MatchString(name) && name != "return" && !l.taken[name] {
		l.of[item], l.taken[name] = name, true
		return name
	}
	l.of[item] = fmt.Sprintf("%%%d", l.numbered)
	l.numbered++
	if name == "" {
		return l.of[item]
	}
	return l.of[item] + " " + strconv.Quote(name)
}

func word(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}

func spell[T any](items []T, one func(T) string) []string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = one(item)
	}
	return words
}

func commas(words []string) string { return strings.Join(words, ", ") }

func (p *printer) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

func (p *printer) module(m *Module) string {
	p.line("qir %d", textVersion)
	p.countHolders(m)
	headings := spell(m.Funcs, func(f *Func) string { return p.funcs.declare(f, f.Name) })
	for i, f := range m.Funcs {
		p.function(headings[i], f)
	}
	port := func(port Port) string { return fmt.Sprintf("%s=%d", word(port.Name), port.Index) }
	for _, s := range m.Signatures {
		p.line("signature %s @%s(%s) returns (%s)", word(s.Key), p.funcs.of[s.Func], commas(spell(s.Inputs, port)), commas(spell(s.Outputs, port)))
	}
	if m.Description != "" {
		p.line("description %q", m.Description)
	}
	for _, n := range m.Normalization {
		p.line("normalization %s %s", list(p, n.Mean), list(p, n.Std))
	}
	if len(m.Labels) > 0 {
		p.line("labels %s", p.braces(spell(m.Labels, strconv.Quote)))
	}
	for _, blob := range m.Metadata {
		p.line("metadata %q %s", blob.Name, p.bytes(blob.Data))
	}
	for _, blob := range m.Files {
		p.line("file %q %s", blob.Name, p.bytes(blob.Data))
	}
	return p.String()
}

func (p *printer) function(heading string, f *Func) {
	p.values, p.uses = labels[*Value]{}, map[*Value]int{}
	for _, op := range append(slices.Clip(f.Ops), &Op{Inputs: f.Outputs}) {
		for _, v := range op.Inputs {
			p.uses[v]++
		}
	}
	p.line("func %s(%s) {", heading, commas(spell(f.Inputs, p.declare)))
	for _, op := range f.Ops {
		call := op.Kind + "(" + commas(p.arguments(op)) + ")"
		if len(op.Outputs) > 0 {
			call = commas(spell(op.Outputs, p.declare)) + " = " + call
		}
		p.line("  %s", call)
	}
	if len(f.Outputs) > 0 {
		p.line("  return %s", commas(spell(f.Outputs, p.operand)))
	}
	p.line("}")
}

func (p *printer) arguments(op *Op) []string {
	arguments := spell(op.Inputs, p.operand)
	for _, f := range op.Calls {
		arguments = append(arguments, "@"+p.funcs.of[f])
	}
	for _, name := range slices.Sorted(maps.Keys(op.Options)) {
		if value := p.option(op.Options[name]); value != p.option(ops.Named(op.Kind).Default(name)) {
			arguments = append(arguments, name+"="+value)
		}
	}
	if op.Custom != "" {
		arguments = append(arguments, "custom="+word(op.Custom))
	}
	if len(op.CustomOptions) > 0 {
		arguments = append(arguments, "custom_options="+p.bytes(op.CustomOptions))
	}
	if op.CustomVersion != 0 {
		arguments = append(arguments, fmt.Sprint("custom_version=", op.CustomVersion))
	}
	if len(op.Bytecode) > 0 {
		arguments = append(arguments, "bytecode="+p.sharedBytes(op.Bytecode))
	}
	if len(op.Intermediates) > 0 {
		arguments = append(arguments, "intermediates=("+commas(spell(op.Intermediates, p.declare))+")")
	}
	return arguments
}

func (p *printer) option(value any) string {
	switch value := value.(type) {
	case string:
		return word(value)
	case []byte:
		return p.bytes(value)
	case []int:
		return list(p, value)
	case []float32:
		return list(p, value)
	}
	return fmt.Sprint(value)
}

// operand refers to a value. A constant or state tensor first gets a line of its own, unless it can stand in place.
func (p *printer) operand(v *Value) string {
	switch {
	case v == nil:
		return "_"
	case p.values.of[v] != "":
	case v.Const() && v.Name == "" && p.uses[v] == 1 && v.Origin == nil && v.Sparsity == nil && v.Shape.Elements() <= shortList:
		return p.tensorType(v.Type) + p.data(v)
	case v.Const():
		p.line("  %s = %s", p.declare(v), p.data(v))
	case v.State:
		p.line("  %s", p.declare(v))
	default:
		p.line("  %s // never defined", p.declare(v))
	}
	return p.values.of[v]
}
