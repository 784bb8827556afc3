package dataset

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/tokenizer"
	"github.com/qtool-dev/qtool/ir"
)

// role is what an input takes of a text.
type role int

const (
	maskRole role = iota
	segmentRole
	positionRole
	tokenRole
)

// roleWords is by role. An input with none of them is taken for the tokens too.
var roleWords = lists.Map([]string{`(?i)mask`, `(?i)type|seg`, `(?i)pos`, `(?i)ids|token|word`}, regexp.MustCompile)

// textPorts is a signature that takes one row of tokens, and nothing that does not follow from them.
type textPorts struct {
	byRole map[role]input
	// length is that of the tokens. If it is open, it is the most that a sample gets.
	length int
	open   bool
	// vocabulary is the number of tokens that the model knows, or 0 if that cannot be told.
	vocabulary int
	signature  ir.Signature
}

// textPorts returns nil if the set takes no text. Only a tokenizer makes floats with any name count as tokens.
func (l *loader) textPorts(s *Set) *textPorts {
	p := &textPorts{byRole: map[role]input{}, signature: s.Signature}
	for _, in := range needed(s.inputs()) {
		r := role(slices.IndexFunc(roleWords, func(words *regexp.Regexp) bool { return words.MatchString(in.port) }))
		if r < 0 && (l.tokenizer != nil || in.dtype() == ir.Int32 || in.dtype() == ir.Int64) {
			r = tokenRole
		}
		if _, taken := p.byRole[r]; taken || r < 0 || in.accepts(ir.Int32) != nil || len(squeezed(in.Shape)) > 1 {
			return nil
		}
		p.byRole[r] = in
	}
	tokens, ok := p.byRole[tokenRole]
	if !ok || l.decoder != nil && !s.madeUp {
		return nil
	}
	pattern := graph.Pattern(tokens.Value)
	p.length, p.open = tokens.Shape.Elements(), len(pattern) > 0 && pattern[len(pattern)-1] < 0
	if p.vocabulary = tableRows(s.Signature.Func, tokens.Value); s.madeUp {
		p.vocabulary = l.decoder.Vocabulary
	}
	if p.open && p.length <= 1 {
		const usual = 128
		p.length = usual
	}
	return p
}

// tableRows is the size of the first table that the tokens are looked up in, or 0.
func tableRows(f *ir.Func, tokens *ir.Value) int {
	derived := map[*ir.Value]bool{tokens: true}
	for _, op := range f.Ops {
		table, looksUp := map[string]int{"GATHER": 0, "GATHER_ND": 0, "EMBEDDING_LOOKUP": 1}[op.Kind]
		switch {
		case !slices.ContainsFunc(op.Inputs, func(v *ir.Value) bool { return derived[v] }), op.Kind == "SHAPE":
		case looksUp && !derived[op.Inputs[table]] && len(op.Inputs[table].Shape) == 2 && op.Inputs[table].Shape[1] == graph.Channels(op.Outputs[0]):
			return op.Inputs[table].Shape[0]
		case slices.Contains([]string{"RESHAPE", "CAST", "SQUEEZE", "EXPAND_DIMS", "SELECT", "SELECT_V2", "DEQUANTIZE"}, op.Kind):
			derived[op.Outputs[0]] = true
		}
	}
	return 0
}

// logits is how many tokens a model without a mask scores at each position, or 0 if it is no such model.
func (p *textPorts) logits(t *tokenizer.Tokenizer) int {
	if _, masked := p.byRole[maskRole]; masked {
		return 0
	}
	for _, port := range p.signature.Outputs {
		out := p.signature.Func.Outputs[port.Index]
		scores := graph.Channels(out)
		if len(out.Shape) < 2 || out.Shape.Elements() != scores*p.byRole[tokenRole].Shape.Elements() {
			continue
		}
		// An encoder's states have the same shape, and so have a tagger's few scores.
		if scores == p.vocabulary || p.vocabulary == 0 && scores >= t.Size() || strings.Contains(port.Name, "logits") && scores > max(p.vocabulary, 2) {
			return scores
		}
	}
	return 0
}

func (p *textPorts) checkIDs(ids []int) error {
	if at := slices.IndexFunc(ids, func(id int) bool { return id < 0 || id >= p.vocabulary }); at >= 0 && p.vocabulary > 0 {
		return fmt.Errorf("it has the token %d, but the model knows only 0 to %d; the tokenizer may be another model's", ids[at], p.vocabulary-1)
	}
	return nil
}

// fill gives a table a column for each input.
func (p *textPorts) fill(t *table, rows int, frame func(row int) (tokenizer.Frame, error)) {
	t.tokenized = true
	for r, in := range p.byRole {
		t.columns[in.port] = ready(computed{rows, func(row int, _ []byte) (ir.Tensor, error) {
			f, err := frame(row)
			if err == nil {
				err = p.checkIDs(f.IDs)
			}
			values := [...][]int{maskRole: f.Mask, segmentRole: make([]int, len(f.IDs)), positionRole: f.Positions, tokenRole: f.IDs}[r]
			return ir.NewTensor(ir.Shape{len(values)}, lists.Map(values, func(x int) int32 { return int32(x) })), err
		}})
	}
}
