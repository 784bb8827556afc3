package ir

import (
	"strconv"
	"text/scanner"

	"github.com/qtool-dev/qtool/internal/ops"
)

// Parse reads and verifies the text form of a module, which docs/ir.md describes.
// The text is UTF-8, or UTF-16 after a byte-order mark.
func Parse(text []byte) (*Module, error) {
	p := parser{
		tokens: newTokens(text), m: &Module{}, funcs: map[string]*Func{}, defined: map[*Func]bool{},
		shared: map[int][]byte{}, fillable: fillBase + fillPerByte*len(text),
	}
	if p.module(); p.err != nil {
		return nil, p.err
	}
	if err := Verify(p.m); err != nil {
		return nil, err
	}
	return p.m, nil
}

type parser struct {
	*tokens
	m     *Module
	funcs map[string]*Func
	// A function may be mentioned before it is defined.
	mentions []token
	defined  map[*Func]bool
	values   map[string]*Value
	shared   map[int][]byte
	// fillable is how many more bytes of text repeated elements may stand for.
	fillable int
}

func (p *parser) module() {
	if at := p.after; p.accept("qir") && p.int() != textVersion {
		p.fail(at, "the text has version %s, and this qtool reads version %d; use a newer qtool", at.text, textVersion)
	}
	for m := p.m; p.more(); {
		switch keyword := p.take(); keyword.text {
		case "func":
			p.function()
		case "signature":
			s := Signature{Key: p.text(), Func: p.callee(), Inputs: listOf(p.tokens, "()", p.port)}
			p.expect("returns")
			s.Outputs = listOf(p.tokens, "()", p.port)
			m.Signatures = append(m.Signatures, s)
		case "description":
			m.Description = p.text()
		case "normalization":
			m.Normalization = append(m.Normalization, Normalization{p.floats(), p.floats()})
		case "labels":
			m.Labels = listOf(p.tokens, "{}", p.text)
		case "metadata":
			m.Metadata = append(m.Metadata, Blob{p.text(), p.bytes()})
		case "file":
			m.Files = append(m.Files, Blob{p.text(), p.bytes()})
		default:
			p.want(keyword, "func, signature, description, normalization, labels, metadata or file")
		}
	}
	for _, label := range p.mentions {
		if !p.defined[p.funcs[label.text]] {
			p.fail(label, "there is no function %q", label.text)
		}
	}
}

func (p *parser) port() Port {
	name := p.text()
	p.expect("=")
	return Port{name, p.int()}
}

func (p *parser) mention(label token) *Func {
	if p.funcs[label.text] == nil {
		p.funcs[label.text], p.mentions = &Func{}, append(p.mentions, label)
	}
	return p.funcs[label.text]
}

func (p *parser) callee() *Func {
	p.expect("@")
	return p.mention(p.word("a function's name"))
}

func (p *parser) function() {
	label, name := p.label()
	f := p.mention(label)
	if p.defined[f] {
		p.fail(label, "the function %q is defined twice", label.text)
	}
	p.m.Funcs, p.defined[f], p.values = append(p.m.Funcs, f), true, map[string]*Value{}
	f.Name, f.Inputs = name, listOf(p.tokens, "()", p.declaration)
	for p.expect("{"); p.more() && p.now.text != "}" && p.now.text != "return"; {
		p.statement(f)
	}
	if p.accept("return") {
		p.separated(func() { f.Outputs = append(f.Outputs, p.operand()) })
	}
	p.expect("}")
}

// statement reads an op, a constant or a state tensor.
func (p *parser) statement(f *Func) {
	start := p.now
	var outputs []*Value
	if p.after.text != "(" {
		p.separated(func() { outputs = append(outputs, p.declaration()) })
		if outputs[0].State && p.now.text != "=" {
			return
		}
		if p.expect("="); len(outputs) == 1 && p.now.kind != scanner.Ident {
			p.data(start, outputs[0])
			return
		}
	}
	op := p.op(outputs)
	if err := verifyForm(op); err != nil {
		p.fail(start, "%s: %v", op, err)
	}
	f.Ops = append(f.Ops, op)
}

func (p *parser) op(outputs []*Value) *Op {
	kind := p.take()
	if ops.Named(kind.text) == nil {
		p.want(kind, "a kind of op, such as CONV_2D")
	}
	op := &Op{Kind: kind.text, Outputs: outputs}
	given := map[string]bool{}
	p.enclosed("()", func() {
		switch {
		case p.after.text == "=" && given[p.now.text]:
			p.fail(p.now, "the option %q is given twice", p.now.text)
		case p.after.text == "=":
			given[p.now.text] = true
			p.option(op)
		case p.now.text == "@":
			op.Calls = append(op.Calls, p.callee())
		default:
			op.Inputs = append(op.Inputs, p.operand())
		}
	})
	return op
}

func (p *parser) option(op *Op) {
	name := p.take()
	switch p.expect("="); name.text {
	case "custom":
		op.Custom = p.text()
	case "custom_options":
		op.CustomOptions = p.bytes()
	case "custom_version":
		op.CustomVersion = p.int()
	case "bytecode":
		op.Bytecode = p.sharedBytes(Uint8)
	case "intermediates":
		op.Intermediates = listOf(p.tokens, "()", p.declaration)
	default:
		if op.Options == nil {
			op.Options = Options{}
		}
		op.Options[name.text] = p.optionValue(name, ops.Named(op.Kind))
	}
}

func (p *parser) optionValue(name token, row *ops.Op) any {
	switch row.Default(name.text).(type) {
	case int:
		return p.int()
	case float32:
		return p.float()
	case bool:
		return read(p.tokens, "true or false", strconv.ParseBool)
	case string:
		return p.text()
	case []byte:
		return p.bytes()
	case []int:
		return p.ints()
	case []float32:
		return p.floats()
	}
	var names []string
	for _, field := range row.Fields() {
		if field.Default != nil {
			names = append(names, field.Name)
		}
	}
	p.want(name, "one of the op's options {"+commas(names)+"}")
	return nil
}
