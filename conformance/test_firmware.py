"""The header that --c-array writes, in C and C++ compilers."""

import subprocess

import pytest

from harness.environments import SUITE

FASHION = SUITE.parent / "testdata" / "fashion"
# TFLite Micro's package has no headers. This has the resolver's methods for the model's ops, and counts the calls.
RESOLVER = """
enum TfLiteStatus { kTfLiteOk, kTfLiteError };
#define ADD(op) TfLiteStatus Add##op() { return added++ < capacity ? kTfLiteOk : kTfLiteError; }
namespace tflite {
template <unsigned int capacity> struct MicroMutableOpResolver {
  unsigned int added = 0;
  ADD(Add) ADD(AveragePool2D) ADD(Conv2D) ADD(DepthwiseConv2D) ADD(FullyConnected) ADD(MaxPool2D) ADD(Mean)
  ADD(Reshape) ADD(Softmax)
};
}
"""
PROGRAM = """
#include <stdio.h>
#include "my-net.h"
#include "my-net.h"
alignas(16) unsigned char arena[MY_NET_ARENA_SIZE];
int main(void) {
#ifdef __cplusplus
  tflite::MicroMutableOpResolver<MY_NET_OP_COUNT> resolver;
  if (!my_net_add_ops(resolver) || resolver.added != MY_NET_OP_COUNT) return 1;
#endif
  fwrite(my_net_data, 1, MY_NET_SIZE, stdout);
  return (size_t)my_net_data % 16;
}
"""


@pytest.mark.parametrize(("compiler", "standard"), [("gcc", "c11"), ("g++", "c++11"), ("g++", "c++17")])
def test_header_compiles_and_holds_the_model(qtool, compiler, standard, tmp_path):
    flags = "--data", FASHION / "calibration.npz", "--limit", 8, "--effort", "fast", "--target", "micro"
    model = tmp_path / "model.tflite"
    qtool("quantize", FASHION / "model.tflite", *flags, "--c-array", tmp_path / "my-net.h", "-o", model)
    (folder := tmp_path / "tensorflow/lite/micro").mkdir(parents=True)
    (folder / "micro_mutable_op_resolver.h").write_text(RESOLVER)
    (tmp_path / "main.c").write_text(PROGRAM)
    strict = "-Wall", "-Wextra", "-Wpedantic", "-Werror"
    subprocess.run([compiler, f"-std={standard}", *strict, "-I.", "main.c", "-o", "main"], cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "main"]) == model.read_bytes()
