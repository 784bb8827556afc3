// A model for TFLite Micro, written by qtool. Include this file in one source file only.
#ifndef NET_H_
#define NET_H_

#ifndef __cplusplus
#include <stdalign.h>
#endif

#define NET_SIZE 1
// An estimate. After AllocateTensors(), arena_used_bytes() tells what your kernels need.
#define NET_ARENA_SIZE 2272
// The sizes for MicroMutableOpResolver and for MicroResourceVariables::Create.
#define NET_OP_COUNT 1
#define NET_VARIABLE_COUNT 0

// The ports, numbered as for input() and output(). A real value is SCALE * (stored - ZERO_POINT).
#define NET_INPUT_COUNT 2
#define NET_INPUT0_NAME "x"
#define NET_INPUT0_ELEMENTS 2
#define NET_INPUT0_SCALE 0.5f
#define NET_INPUT0_ZERO_POINT (-3)
#define NET_INPUT1_NAME "n"
#define NET_INPUT1_ELEMENTS 1
#define NET_INPUT1_SCALE 1.0f
#define NET_INPUT1_ZERO_POINT (0)
#define NET_OUTPUT_COUNT 2
#define NET_OUTPUT0_NAME "y"
#define NET_OUTPUT0_ELEMENTS 2
#define NET_OUTPUT0_SCALE 1.0f
#define NET_OUTPUT0_ZERO_POINT (0)
#define NET_OUTPUT1_NAME "n"
#define NET_OUTPUT1_ELEMENTS 1
#define NET_OUTPUT1_SCALE 1.0f
#define NET_OUTPUT1_ZERO_POINT (0)

#define NET_CLASS_COUNT 2
static const char* const net_class_names[NET_CLASS_COUNT] = {
  "$5 @ 100%",
  "\042\303\2511\042\077\077/\012\052/",
};

alignas(16) const unsigned char net_data[NET_SIZE] = {
  0x01,
};

#ifdef __cplusplus
#include "tensorflow/lite/micro/micro_mutable_op_resolver.h"

inline bool net_add_ops(tflite::MicroMutableOpResolver<NET_OP_COUNT>& resolver) {
  bool ok = true;
  ok = ok && resolver.AddDequantize() == kTfLiteOk;
  return ok;
}
#endif

// Define NET_SELF_TEST before this file for one input, and the output that a first call gives for it.
#ifdef NET_SELF_TEST
#include <stdint.h>
#include <string.h>

static const int8_t net_golden_input0[NET_INPUT0_ELEMENTS] = {
  -1, -8,
};
static const int64_t net_golden_input1[NET_INPUT1_ELEMENTS] = {
  INT64_MIN,
};
static const float net_golden_output0[NET_OUTPUT0_ELEMENTS] = {
  1.0f, -2.5f,
};
static const int64_t net_golden_output1[NET_OUTPUT1_ELEMENTS] = {
  INT64_MIN,
};

#ifdef __cplusplus
template <typename T, size_t n>
bool net_is_near(const void* data, const T (&want)[n], float tolerance) {
  const T* got = static_cast<const T*>(data);
  for (size_t i = 0; i < n; i++) {
    float off = static_cast<float>(got[i]) - static_cast<float>(want[i]);
    if (!(-tolerance <= off && off <= tolerance)) return false;
  }
  return true;
}

// Call this right after AllocateTensors(). The tolerance is in stored values: steps for an integer output.
template <typename Interpreter>
bool net_self_test(Interpreter& interpreter, float tolerance = 0) {
  memcpy(interpreter.input(0)->data.data, net_golden_input0, sizeof net_golden_input0);
  memcpy(interpreter.input(1)->data.data, net_golden_input1, sizeof net_golden_input1);
  bool ok = interpreter.Invoke() == kTfLiteOk;
  ok = ok && net_is_near(interpreter.output(0)->data.data, net_golden_output0, tolerance);
  ok = ok && net_is_near(interpreter.output(1)->data.data, net_golden_output1, tolerance);
  return ok;
}
#endif
#endif

#endif
