package ir

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"

	"github.com/qtool-dev/qtool/internal/memory"
)

const (
	// shortList is the most entries that the brief form shows.
	shortList = 16
	// longList is the most elements that are written as numbers.
	longList = 256
	elided   = "..."
)

func (p *printer) declare(v *Value) string {
	text := p.values.declare(v, v.Name) + ": " + p.tensorType(v.Type)
	if v.State {
		text += " state"
	}
	if o := v.Origin; o != nil {
		text += fmt.Sprintf(" origin(%q, %s, %s", o.Name, list(p, o.Scale), list(p, o.Shift))
		if o.Turned > 0 {
			text += fmt.Sprint(", ", o.Turned, map[bool]string{true: " centered"}[o.Centered])
		}
		text += ")"
	}
	if s := v.Sparsity; s != nil {
		text += fmt.Sprintf(" sparse(%s, %s, {%s})", list(p, s.TraversalOrder), list(p, s.BlockMap), commas(spell(s.Levels, p.level)))
	}
	return text
}

func (p *printer) level(l SparseLevel) string {
	if l.Segments == nil {
		return strconv.Itoa(l.DenseSize)
	}
	return list(p, l.Segments) + ":" + list(p, l.Indices)
}

func (p *printer) tensorType(t Type) string {
	sizes := ""
	for i, size := range t.Shape {
		if i > 0 {
			sizes += ","
		}
		dynamic := i < len(t.Dynamic) && t.Dynamic[i] < 0
		if dynamic {
			sizes += "?"
		}
		if !dynamic || size != 1 {
			sizes += strconv.Itoa(size)
		}
	}
	if t.Unranked && sizes == "" {
		sizes = "*"
	}
	return fmt.Sprintf("%s[%s]%s", t.DType, sizes, p.quant(t.Quant))
}

func (p *printer) quant(q *Quant) string {
	if q == nil {
		return ""
	}
	scales := q.Scales
	if p.brief && len(scales) > shortList/4 {
		scales = scales[:2]
	}
	entries := spell(scales, number)
	for i := range min(len(entries), len(q.ZeroPoints)) {
		if q.ZeroPoints[i] != 0 {
			entries[i] += ":" + number(q.ZeroPoints[i])
		}
	}
	if len(scales) < len(q.Scales) {
		entries = append(entries, elided)
	}
	if q.Axis != 0 || len(q.Scales) > 1 && q.BlockSize == 0 {
		entries = append(entries, "axis="+number(q.Axis))
	}
	if q.BlockSize != 0 {
		entries = append(entries, "block="+number(q.BlockSize))
	}
	if q.WideScales {
		entries = append(entries, "wide")
	}
	return "<" + commas(entries) + ">"
}

// number gives the shortest text that parses back to x.
func number[T any](x T) string { return fmt.Sprint(x) }

func list[T any](p *printer, items []T) string { return p.braces(spell(items, number)) }

func (p *printer) braces(words []string) string {
	if p.brief && len(words) > shortList {
		words = []string{elided}
	}
	return "{" + commas(words) + "}"
}

func (p *printer) bytes(data []byte) string {
	if p.brief && len(data) > shortList {
		return elided
	}
	return `"` + base64.StdEncoding.EncodeToString(data) + `"`
}

// data spells a constant's elements where that is short and exact, and its bytes otherwise.
func (p *printer) data(v *Value) string {
	if p.brief && v.Shape.Elements() > shortList {
		return "{" + elided + "}"
	}
	if !p.brief && shareable(v.DType) && p.holders[memory.RegionOf(v.Data)] > 1 {
		return p.sharedBytes(v.Data)
	}
	if v.Sparsity == nil && v.Shape.Elements() <= longList && verifyValue(v) == nil {
		words := elementWords(v.Tensor)
		if packed, err := packWords(v.DType, words); err == nil && bytes.Equal(packed, v.Data) {
			if len(words) > 4 && v.DType != String && len(slices.Compact(slices.Clone(words))) == 1 {
				words = words[:1]
			}
			return p.braces(words)
		}
	}
	return p.bytes(v.Data)
}

// sharedBytes writes the bytes that several constants hold only once, under a number.
func (p *printer) sharedBytes(data []byte) string {
	span := memory.RegionOf(data)
	if p.shared[span] > 0 {
		return fmt.Sprintf("$%d", p.shared[span])
	}
	p.shared[span] = len(p.shared) + 1
	return fmt.Sprintf("$%d %s", p.shared[span], p.bytes(data))
}

// countHolders counts only long constants, so that short ones read plainly.
func (p *printer) countHolders(m *Module) {
	p.holders, p.shared = map[memory.Region]int{}, map[memory.Region]int{}
	for _, v := range m.Values() {
		if len(v.Data) > longList && shareable(v.DType) {
			p.holders[memory.RegionOf(v.Data)]++
		}
	}
}
