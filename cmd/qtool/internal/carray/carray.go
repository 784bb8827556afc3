// Package carray writes a model as a C header.
package carray

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/target"
	"github.com/qtool-dev/qtool/ir"
)

// Model is what a header tells of.
type Model struct {
	*ir.Module
	Encoded []byte
	Classes []string
	Golden  Golden
}

// header writes declarations whose names begin with name, or in a macro with its capitals.
type header struct {
	*bufio.Writer
	name string
}

// printf puts the beginning of macros for each @ in the format, and that of other names for each $.
func (h header) printf(format string, args ...any) {
	fmt.Fprintf(h, strings.NewReplacer("@", strings.ToUpper(h.name), "$", h.name).Replace(format), args...)
}

// Write writes a header for firmware that uses TFLite Micro: the encoded model as an aligned array, an estimate of its
// arena, its ports and classes, a function that registers its ops, and a self-test. Their names begin with that of the file at path.
func Write(w io.Writer, path string, m Model) error {
	h := header{bufio.NewWriter(w), identifier(path)}
	calls, missing := resolverCalls(m.Module)
	h.printf(cHead, len(m.Encoded), target.Arena(m.Module), len(calls), len(graph.Variables(m.Module)))
	main := mainSignature(m.Module)
	h.ports("INPUT", main.Func.Inputs, main.Inputs)
	h.ports("OUTPUT", main.Func.Outputs, main.Outputs)
	h.classes(m.Classes)
	h.printf("\nalignas(16) const unsigned char $_data[@_SIZE] = {\n")
	for line := range slices.Chunk(m.Encoded, 16) {
		h.printf(" %s,\n", strings.ReplaceAll(fmt.Sprintf(" % #x", line), " ", ", ")[1:])
	}
	h.printf(cResolver)
	for _, call := range calls {
		h.printf("  ok = ok && resolver.%s() == kTfLiteOk;\n", call)
	}
	for _, kind := range missing {
		h.printf("  // TFLite Micro has no kernel for %s.\n", notIdentifier.ReplaceAllString(kind, "_"))
	}
	h.printf("  return ok;\n}\n#endif\n")
	h.selfTest(m.Golden)
	h.printf("\n#endif\n")
	return h.Flush()
}

// mainSignature is that of the one function which TFLite Micro runs. It has no ports if the model names none.
func mainSignature(m *ir.Module) ir.Signature {
	for _, entry := range m.Entries() {
		if entry.Func == m.Funcs[0] {
			return entry
		}
	}
	return ir.Signature{Func: m.Funcs[0]}
}

// ports goes by the interpreter's order, which need not be the signature's.
func (h header) ports(side string, values []*ir.Value, named []ir.Port) {
	h.printf("#define @_%s_COUNT %d\n", side, len(values))
	for i, v := range values {
		define := func(what string, value any) { h.printf("#define @_%s%d_%s %v\n", side, i, what, value) }
		name := v.Name
		if at := slices.IndexFunc(named, func(p ir.Port) bool { return p.Index == i }); at >= 0 {
			name = named[at].Name
		}
		define("NAME", quoted(name))
		define("ELEMENTS", v.Shape.Elements())
		if q := cmp.Or(v.Quant, ir.PerTensor(1, 0)); len(q.Scales) == 1 {
			define("SCALE", floatLiteral(q.Scales[0]))
			define("ZERO_POINT", fmt.Sprintf("(%d)", q.ZeroPoints[0]))
		}
	}
}

func (h header) classes(names []string) {
	if h.printf("\n#define @_CLASS_COUNT %d\n", len(names)); len(names) == 0 {
		return
	}
	h.printf("static const char* const $_class_names[@_CLASS_COUNT] = {\n")
	for _, name := range names {
		h.printf("  %s,\n", quoted(name))
	}
	h.printf("};\n")
}

const cHead = `// A model for TFLite Micro, written by qtool. Include this file in one source file only.
#ifndef @_H_
#define @_H_

#ifndef __cplusplus
#include <stdalign.h>
#endif

#define @_SIZE %d
// An estimate. After AllocateTensors(), arena_used_bytes() tells what your kernels need.
#define @_ARENA_SIZE %d
// The sizes for MicroMutableOpResolver and for MicroResourceVariables::Create.
#define @_OP_COUNT %d
#define @_VARIABLE_COUNT %d

// The ports, numbered as for input() and output(). A real value is SCALE * (stored - ZERO_POINT).
`

const cResolver = `};

#ifdef __cplusplus
#include "tensorflow/lite/micro/micro_mutable_op_resolver.h"

inline bool $_add_ops(tflite::MicroMutableOpResolver<@_OP_COUNT>& resolver) {
  bool ok = true;
`

var notIdentifier = regexp.MustCompile(`[^A-Za-z0-9]+`)

func identifier(path string) string {
	name := strings.Trim(notIdentifier.ReplaceAllString(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), "_"), "_")
	if name == "" || name[0] <= '9' {
		return strings.TrimSuffix("model_"+name, "_")
	}
	return name
}

// spellings holds the resolver's methods that are not the op's name in camel case.
var spellings = map[string]string{
	"BATCH_MATMUL": "BatchMatMul", "CUMSUM": "CumSum", "PADV2": "PadV2", "TFLM_DECODE": "Decode",
	"UNIDIRECTIONAL_SEQUENCE_LSTM": "UnidirectionalSequenceLSTM", "TFLite_Detection_PostProcess": "DetectionPostprocess",
}

// resolverCalls lists the resolver's methods for the ops of m, and the kinds of op that have none.
func resolverCalls(m *ir.Module) (calls, missing []string) {
	kinds := map[string]bool{}
	for _, op := range graph.Ops(m) {
		kinds[cmp.Or(op.Custom, op.Kind)] = true
	}
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		switch {
		case !target.Named("micro").Knows(kind):
			missing = append(missing, kind)
		case spellings[kind] != "":
			calls = append(calls, "Add"+spellings[kind])
		case strings.HasPrefix(kind, "Signal"):
			calls = append(calls, "Add"+strings.TrimPrefix(kind, "Signal"))
		default:
			calls = append(calls, "Add"+camelCase(kind))
		}
	}
	return calls, missing
}

func camelCase(kind string) string {
	name := ""
	for word := range strings.SplitSeq(kind, "_") {
		if word != "2D" {
			word = word[:1] + strings.ToLower(word[1:])
		}
		name += word
	}
	return name
}
