"""The header that --c-array writes, in C and C++ compilers."""

import subprocess

import numpy as np
import pytest

from harness import embedded
from harness.environments import MICRO, SUITE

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
# An interpreter that gives the golden output, but for an error in its last value, if it gets the golden input.
INTERPRETER = """
struct Interpreter {
  int error;
  int8_t x[MY_NET_INPUT0_ELEMENTS], y[MY_NET_OUTPUT0_ELEMENTS];
  struct Tensor { struct { void* data; } data; } port;
  Tensor* input(int) { port.data.data = x; return &port; }
  Tensor* output(int) { port.data.data = y; return &port; }
  TfLiteStatus Invoke() {
    memcpy(y, my_net_golden_output0, sizeof y);
    y[sizeof y - 1] ^= error;
    return memcmp(x, my_net_golden_input0, sizeof x) ? kTfLiteError : kTfLiteOk;
  }
};
"""
PROGRAM = """
#include <stdio.h>
#define MY_NET_SELF_TEST
#include "my-net.h"
#include "my-net.h"
alignas(16) unsigned char arena[MY_NET_ARENA_SIZE];
#ifdef __cplusplus
#include "interpreter.h"
#endif
int main(void) {
#ifdef __cplusplus
  tflite::MicroMutableOpResolver<MY_NET_OP_COUNT> resolver;
  if (!my_net_add_ops(resolver) || resolver.added != MY_NET_OP_COUNT) return 1;
  Interpreter right = {}, wrong = {};
  wrong.error = 1;
  if (!my_net_self_test(right) || my_net_self_test(wrong) || !my_net_self_test(wrong, 1)) return 2;
#endif
  const float ports[] = {MY_NET_INPUT0_SCALE, MY_NET_INPUT0_ZERO_POINT,
                         MY_NET_OUTPUT0_SCALE, MY_NET_OUTPUT0_ZERO_POINT};
  fwrite(my_net_data, 1, MY_NET_SIZE, stdout);
  fwrite(ports, 1, sizeof ports, stdout);
  for (int i = 0; i < MY_NET_CLASS_COUNT; i++) puts(my_net_class_names[i]);
  return (size_t)my_net_data % 16;
}
"""
GOLDEN = """
#include <stdio.h>
#include "my-net.h"
int main(void) {
#ifdef MY_NET_SELF_TEST
  fwrite(my_net_golden_input0, 1, sizeof my_net_golden_input0, stdout);
  fwrite(my_net_golden_output0, 1, sizeof my_net_golden_output0, stdout);
#endif
}
"""
CLASSES = 'say "hi"\nback\\\nwhat??/\n*/ // x\nété1\n%d $ @\n靴\ntab\t7\n\'\nlast\n'.encode()


def quantize(qtool, folder, *flags):
    """Writes the header beside stand-ins for TFLite Micro's, and returns the model's bytes and ports."""
    flags += "--data", FASHION / "calibration.npz", "--limit", 8, "--effort", "fast", "--target", "micro"
    model = folder / "model.tflite"
    qtool("quantize", FASHION / "model.tflite", *flags, "--c-array", folder / "my-net.h", "-o", model)
    (headers := folder / "tensorflow/lite/micro").mkdir(parents=True)
    (headers / "micro_mutable_op_resolver.h").write_text(RESOLVER)
    (folder / "interpreter.h").write_text(INTERPRETER)
    [signature] = qtool.json("inspect", model)["signatures"]
    return model.read_bytes(), *signature["inputs"], *signature["outputs"]


def run(folder, source, compiler, *flags):
    (folder / "main.c").write_text(source)
    strict = "-Wall", "-Wextra", "-Wpedantic", "-Werror"
    subprocess.run([compiler, *flags, *strict, "-I.", "main.c", "-o", "main"], cwd=folder, check=True)
    return subprocess.check_output([folder / "main"])


@pytest.mark.parametrize(("compiler", "standard"), [("gcc", "c11"), ("g++", "c++11"), ("g++", "c++17")])
def test_header_compiles_and_holds_the_model(qtool, compiler, standard, tmp_path):
    (classes := tmp_path / "classes.txt").write_bytes(CLASSES)
    model, x, y = quantize(qtool, tmp_path, "--classes", classes)
    ports = np.float32([x["scale"], x["zero_point"], y["scale"], y["zero_point"]])
    assert run(tmp_path, PROGRAM, compiler, f"-std={standard}") == model + ports.tobytes() + CLASSES
    assert run(tmp_path, GOLDEN, compiler, f"-std={standard}") == b""


@pytest.mark.parametrize("flags", [(), ("--io", "float32")], ids=str)
def test_micro_gives_the_golden_output(qtool, flags, tmp_path):
    model, x, _ = quantize(qtool, tmp_path, *flags)
    golden = run(tmp_path, GOLDEN, "gcc", "-DMY_NET_SELF_TEST")
    sample = np.frombuffer(golden, x["type"], np.prod(x["shape"])).reshape(x["shape"])
    [[output]] = MICRO.call(embedded.invoke, model, [[sample.copy()]])
    assert golden == sample.tobytes() + output.tobytes()
    run(tmp_path, GOLDEN, "gcc")
    assert sample.tobytes() not in (tmp_path / "main").read_bytes()
