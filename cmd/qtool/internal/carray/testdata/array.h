// A model for TFLite Micro, written by qtool. Include this file in one source file only.
#ifndef MODEL_2ND_MODEL_H_
#define MODEL_2ND_MODEL_H_

#ifndef __cplusplus
#include <stdalign.h>
#endif

#define MODEL_2ND_MODEL_SIZE 17
// An estimate. After AllocateTensors(), arena_used_bytes() tells what your kernels need.
#define MODEL_2ND_MODEL_ARENA_SIZE 12112
// The sizes for MicroMutableOpResolver and for MicroResourceVariables::Create.
#define MODEL_2ND_MODEL_OP_COUNT 5
#define MODEL_2ND_MODEL_VARIABLE_COUNT 1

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

#endif
