package language

import (
	"context"
	"sync"

	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// loop runs a function once for each token. Its first inputs are state, which starts at zero and is its first outputs.
// An operand that is larger than the input which it stands for has a part for each token.
type loop struct {
	ctx            context.Context
	length, states int
	body           *ir.Func
	program        func() (*runtime.Program, error)
	instances      sync.Pool
}

func newLoop(ctx context.Context, body *ir.Module, length, states int, opts runtime.Options) *loop {
	compile := func() (*runtime.Program, error) { return runtime.Compile(body, opts) }
	return &loop{ctx: ctx, length: length, states: states, body: body.Funcs[0], program: sync.OnceValues(compile)}
}

func (l *loop) run(op *ir.Op, operands []ir.Tensor) ([]ir.Tensor, error) {
	program, err := l.program()
	if err != nil {
		return nil, err
	}
	instance, idle := l.instances.Get().(*runtime.Instance)
	if !idle {
		instance = program.NewInstance()
	}
	defer l.instances.Put(instance)
	inputs, stacks := make([]ir.Tensor, len(l.body.Inputs)), make([]ir.Tensor, len(op.Outputs))
	for i, v := range l.body.Inputs {
		if inputs[i].Type = v.Type; i < l.states {
			inputs[i] = zeros(v.Type)
		}
	}
	for i, v := range op.Outputs {
		stacks[i] = ir.Tensor{Type: v.Type, Data: make([]byte, 0, v.Bytes())}
	}
	for token := range l.length {
		for i, operand := range operands {
			input := &inputs[l.states+i]
			if input.Data = operand.Data; len(operand.Data) > input.Bytes() {
				input.Data = operand.Data[token*input.Bytes():][:input.Bytes()]
			}
		}
		outputs, err := instance.Run(l.ctx, l.body, inputs)
		if err != nil {
			return nil, err
		}
		for i, t := range outputs[l.states:] {
			stacks[i].Data = append(stacks[i].Data, t.Data...)
		}
		for i, t := range outputs[:l.states] {
			inputs[i] = t.Clone()
		}
	}
	return stacks, nil
}
