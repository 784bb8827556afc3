package ir

import (
	"slices"
	"text/scanner"
)

// One element may stand for a whole constant, but a short text may not ask for much time or memory.
// The share for each byte is enough for all that Format writes.
const (
	fillBase    = 4 << 20
	fillPerByte = longList
)

func (p *parser) declaration() *Value {
	label, name := p.label()
	if p.values[label.text] != nil {
		p.fail(label, "the value %q is defined twice", label.text)
	}
	p.expect(":")
	v := &Value{Name: name, Tensor: Tensor{Type: p.tensorType()}, State: p.accept("state")}
	if p.attribute("origin") {
		v.Origin = &Origin{Name: p.text(), Scale: afterComma(p, p.floats), Shift: afterComma(p, p.floats)}
		if p.accept(",") {
			v.Origin.Turned, v.Origin.Centered = p.int(), p.accept("centered")
		}
		p.expect(")")
	}
	if p.attribute("sparse") {
		levels := func() []SparseLevel { return listOf(p.tokens, "{}", p.level) }
		v.Sparsity = &Sparsity{TraversalOrder: p.ints(), BlockMap: afterComma(p, p.ints), Levels: afterComma(p, levels)}
		p.expect(")")
	}
	p.values[label.text] = v
	return v
}

// attribute takes a name and its opening parenthesis. Without one, the name begins the next statement.
func (p *parser) attribute(name string) bool {
	return p.after.text == "(" && p.accept(name) && p.accept("(")
}

func afterComma[T any](p *parser, item func() T) T {
	p.expect(",")
	return item()
}

func (p *parser) level() SparseLevel {
	if p.now.text != "{" {
		return SparseLevel{DenseSize: p.int()}
	}
	segments := p.ints()
	p.expect(":")
	return SparseLevel{Segments: segments, Indices: p.ints()}
}

func (p *parser) tensorType() Type {
	start := p.now
	t := Type{DType: read(p.tokens, "an element type, such as float32", func(name string) (dtype DType, err error) {
		err = dtype.UnmarshalText([]byte(name))
		return dtype, err
	})}
	p.enclosed("[]", func() { p.dimension(&t) })
	if !slices.Contains(t.Dynamic, -1) {
		t.Dynamic = nil
	}
	if p.now.text == "<" {
		t.Quant = &Quant{}
		p.enclosed("<>", func() { p.quantEntry(t.Quant) })
	}
	if err := verifyType(t); err != nil {
		p.fail(start, "the value %v", err)
	}
	return t
}

func (p *parser) dimension(t *Type) {
	switch {
	case len(t.Shape) == 0 && p.after.text == "]" && p.accept("*"):
		t.Unranked = true
	case p.accept("?"):
		size := 1
		if p.now.kind == scanner.Ident {
			size = p.int()
		}
		t.Shape, t.Dynamic = append(t.Shape, size), append(t.Dynamic, -1)
	default:
		size := p.int()
		t.Shape, t.Dynamic = append(t.Shape, size), append(t.Dynamic, size)
	}
}

func (p *parser) quantEntry(q *Quant) {
	switch {
	case p.accept("axis"):
		p.expect("=")
		q.Axis = p.int()
	case p.accept("block"):
		p.expect("=")
		q.BlockSize = p.int()
	case p.accept("wide"):
		q.WideScales = true
	default:
		scale, zero := p.float(), 0
		if p.accept(":") {
			zero = p.int()
		}
		q.Scales, q.ZeroPoints = append(q.Scales, scale), append(q.ZeroPoints, int64(zero))
	}
}

func (p *parser) operand() *Value {
	if start := p.now; p.after.text == "[" {
		v := &Value{Tensor: Tensor{Type: p.tensorType()}}
		p.data(start, v)
		return v
	}
	label := p.word("a value")
	if label.text != "_" && p.values[label.text] == nil {
		p.fail(label, "there is no value %q so far", label.text)
	}
	return p.values[label.text]
}

// data reads the contents of the constant that begins at start.
func (p *parser) data(start token, v *Value) {
	switch p.now.text {
	case "{":
		v.Data = p.elements(v)
	case "$":
		v.Data = p.sharedBytes(v.DType)
	default:
		v.Data = append([]byte{}, p.bytes()...)
	}
	if p.err != nil {
		return
	}
	if err := verifyValue(v); err != nil {
		p.fail(start, "the constant %v", err)
	}
}

// sharedBytes reads `$1 "base64"`, or a later `$1` that stands for the same bytes.
func (p *parser) sharedBytes(dtype DType) []byte {
	start, number := p.take(), p.int()
	data, known := p.shared[number]
	switch given := p.now.kind == scanner.String; {
	case given && known:
		p.fail(start, "the bytes $%d are given twice", number)
	case !given && !known:
		p.fail(start, "there are no bytes $%d so far", number)
	case !shareable(dtype):
		p.fail(start, "constants of %s cannot share their bytes", dtype)
	case given:
		data = append([]byte{}, p.bytes()...)
		p.shared[number] = data
	}
	return data
}

// shareable leaves out the types whose bytes are read through for each constant that is verified.
func shareable(dtype DType) bool { return dtype != String && dtype != Bool }

func (p *parser) elements(v *Value) []byte {
	start := p.now
	words := listOf(p.tokens, "{}", func() string {
		if p.now.kind == scanner.String {
			return p.take().text
		}
		return p.word("an element").text
	})
	switch count := v.Shape.Elements(); {
	case p.err != nil || v.Sparsity != nil || len(words) == count:
	case len(words) != 1 || v.DType == String:
		p.fail(start, "found %d elements; the shape %v wants %d", len(words), v.Shape, count)
	case count > p.fillable/len(words[0]):
		p.fail(start, "the shape %v is too large to fill with one element; give its bytes", v.Shape)
	default:
		p.fillable -= count * len(words[0])
		words = slices.Repeat(words, count)
	}
	data, err := packWords(v.DType, words)
	if err != nil {
		p.fail(start, "%v", err)
	}
	return data
}
