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

// Write writes a header for firmware that uses TFLite Micro: the encoded model as an aligned array, an estimate
// of its arena, and a function that registers its ops. Their names begin with that of the file at path.
func Write(w io.Writer, path string, m *ir.Module, encoded []byte) error {
	name, out := identifier(path), bufio.NewWriter(w)
	calls, missing := resolverCalls(m)
	fmt.Fprintf(out, cHead, strings.ToUpper(name), name, len(encoded), target.Arena(m), len(calls), len(graph.Variables(m)))
	for line := range slices.Chunk(encoded, 16) {
		fmt.Fprintf(out, " %s,\n", strings.ReplaceAll(fmt.Sprintf(" % #x", line), " ", ", ")[1:])
	}
	fmt.Fprintf(out, cResolver, strings.ToUpper(name), name)
	for _, call := range calls {
		fmt.Fprintf(out, "  ok = ok && resolver.%s() == kTfLiteOk;\n", call)
	}
	for _, kind := range missing {
		fmt.Fprintf(out, "  // TFLite Micro has no kernel for %s.\n", notIdentifier.ReplaceAllString(kind, "_"))
	}
	fmt.Fprint(out, "  return ok;\n}\n#endif\n\n#endif\n")
	return out.Flush()
}

const cHead = `// A model for TFLite Micro, written by qtool. Include this file in one source file only.
#ifndef %[1]s_H_
#define %[1]s_H_

#ifndef __cplusplus
#include <stdalign.h>
#endif

#define %[1]s_SIZE %[3]d
// An estimate. After AllocateTensors(), arena_used_bytes() tells what your kernels need.
#define %[1]s_ARENA_SIZE %[4]d
// The sizes for MicroMutableOpResolver and for MicroResourceVariables::Create.
#define %[1]s_OP_COUNT %[5]d
#define %[1]s_VARIABLE_COUNT %[6]d

alignas(16) const unsigned char %[2]s_data[%[1]s_SIZE] = {
`

const cResolver = `};

#ifdef __cplusplus
#include "tensorflow/lite/micro/micro_mutable_op_resolver.h"

inline bool %[2]s_add_ops(tflite::MicroMutableOpResolver<%[1]s_OP_COUNT>& resolver) {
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
