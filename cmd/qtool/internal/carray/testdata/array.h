// A model for TFLite Micro, written by qtool. Include this file in one source file only.
#ifndef MODEL_2ND_MODEL_H_
#define MODEL_2ND_MODEL_H_

#ifndef __cplusplus
#include <stdalign.h>
#endif

#define MODEL_2ND_MODEL_SIZE 17
// An estimate. After AllocateTensors(), arena_used_bytes() tells what your kernels need.
#define MODEL_2ND_MODEL_ARENA_SIZE 11744
// The sizes for MicroMutableOpResolver and for MicroResourceVariables::Create.
#define MODEL_2ND_MODEL_OP_COUNT 5
#define MODEL_2ND_MODEL_VARIABLE_COUNT 1

// The ports, numbered as for input() and output(). A real value is SCALE * (stored - ZERO_POINT).
#define MODEL_2ND_MODEL_INPUT_COUNT 1
#define MODEL_2ND_MODEL_INPUT0_NAME "x"
#define MODEL_2ND_MODEL_INPUT0_ELEMENTS 32
#define MODEL_2ND_MODEL_INPUT0_SCALE 1.0f
#define MODEL_2ND_MODEL_INPUT0_ZERO_POINT (0)
#define MODEL_2ND_MODEL_OUTPUT_COUNT 0

#define MODEL_2ND_MODEL_CLASS_COUNT 0

alignas(16) const unsigned char model_2nd_model_data[MODEL_2ND_MODEL_SIZE] = {
  0x73, 0x65, 0x76, 0x65, 0x6e, 0x74, 0x65, 0x65, 0x6e, 0x20, 0x62, 0x79, 0x74, 0x65, 0x73, 0x00,
  0xff,
};

#ifdef __cplusplus
#include "tensorflow/lite/micro/micro_mutable_op_resolver.h"

inline bool model_2nd_model_add_ops(tflite::MicroMutableOpResolver<MODEL_2ND_MODEL_OP_COUNT>& resolver) {
  bool ok = true;
  ok = ok && resolver.AddAssignVariable() == kTfLiteOk;
  ok = ok && resolver.AddBatchMatMul() == kTfLiteOk;
  ok = ok && resolver.AddDepthwiseConv2D() == kTfLiteOk;
  ok = ok && resolver.AddWindow() == kTfLiteOk;
  ok = ok && resolver.AddVarHandle() == kTfLiteOk;
  // TFLite Micro has no kernel for no_such.
  return ok;
}
#endif

// Define MODEL_2ND_MODEL_SELF_TEST before this file for one input, and the output that a first call gives for it.
#ifdef MODEL_2ND_MODEL_SELF_TEST
#error "This model has no self-test: qtool cannot run the model."
#endif

#endif
