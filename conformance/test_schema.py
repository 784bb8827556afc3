"""The op table against LiteRT's schema, and against what its kernels really accept."""

import inspect
import json
import re
import subprocess

import flatbuffers
import pytest
from ai_edge_litert import schema_py_generated as schema

from harness import builder, litert, specimens
from harness.environments import MAIN, SUITE, TENSORFLOW

# How the schema module stores each of the op table's wire types, in their order.
WIRES = [None, "Int32 Uint32", "Bool", "Int8", "Int32 Uint32", "Int64", "Float32", *["UOffsetTRelative"] * 6]
VECTOR_BYTES = {8: 1, 9: 4, 10: 4, 11: 8, 12: 4}
ENUMS = {
    "padding": schema.Padding,
    "fused_activation_function": schema.ActivationFunctionType,
    "weights_format": schema.FullyConnectedOptionsWeightsFormat,
    "kernel_type": schema.LSTMKernelType,
    "mode": schema.MirrorPadMode,
    "combiner": schema.CombinerType,
    "type": schema.LSHProjectionType,
    "reduce_function": schema.ReduceWindowFunction,
    "composite_attributes_format": schema.CustomOptionsFormat,
    "algorithm": schema.RngAlgorithm,
    "comparison_direction": schema.StablehloComparisonDirection,
    "compare_type": schema.StablehloComparisonType,
}


@pytest.fixture(scope="module")
def table():
    return json.loads(subprocess.check_output(["go", "run", "./optable"], cwd=SUITE))


def numbered(enum):
    return {number: name for name, number in vars(enum).items() if not name.startswith("_")}


class Recorder:
    """Stands in for a FlatBuffer builder, and returns what it was asked to do."""

    def __getattr__(self, method):
        def record(*arguments):
            self.last = (method, *arguments)

        return record


def schema_fields(table_name):
    """Returns the name, stored type, default and element size of each field, by slot."""
    fields, recorder = {}, Recorder()
    for name in inspect.signature(getattr(schema, f"{table_name}T")).parameters:
        title = name[0].upper() + name[1:]
        getattr(schema, f"{table_name}Add{title}")(recorder, 0)
        method, slot, _, default = recorder.last
        start = getattr(schema, f"{table_name}Start{title}Vector", None)
        size = start and (start(recorder, 0) or recorder.last[1])
        fields[slot] = (name.lower(), re.fullmatch("Prepend(.*)Slot", method)[1], default, size)
    return fields


def test_every_code_has_its_name(table):
    ours = {row["Code"]: row["Name"] for row in table}
    theirs = numbered(schema.BuiltinOperator)
    del theirs[schema.BuiltinOperator.DELEGATE], theirs[schema.BuiltinOperator.PLACEHOLDER_FOR_GREATER_OP_CODES]
    assert ours == theirs


def test_options_have_the_schemas_tags_slots_and_defaults(table):
    for row in table:
        written = schema.Model.GetRootAs(builder.build(builder.op(row["Name"], out=[]).main)).Subgraphs(0).Operators(0)
        tag, second = written.BuiltinOptionsType() or written.BuiltinOptions2Type(), bool(written.BuiltinOptions2Type())
        theirs = (
            schema_fields(numbered(schema.BuiltinOptions2 if second else schema.BuiltinOptions)[tag]) if tag else {}
        )
        options = row["Options"] or {"Tag": tag, "Second": second, "Fields": []}
        ours = {slot: field for slot, field in enumerate(options["Fields"]) if field["Wire"]}
        assert (options["Tag"], options["Second"], ours.keys()) == (tag, second, theirs.keys()), row["Name"]
        for slot, field in ours.items():
            name, stored, default, size = theirs[slot]
            assert field["Name"].replace("_", "") == name
            assert stored in WIRES[field["Wire"]].split() and size == VECTOR_BYTES.get(field["Wire"]), name
            assert (field["Enum"].index(field["Default"]) if field["Enum"] else field["Default"] or 0) == default, name
            if field["Enum"]:
                names = numbered(ENUMS.get(field["Name"], schema.TensorType))
                spelled = [
                    re.sub("^stablehlo_comparison_[a-z]+|_|fn$", "", names[i].lower()) for i in range(len(names))
                ]
                assert [value.replace("_", "").lower() for value in field["Enum"]] == spelled, name


def loads(judge, code, version):
    """Returns the kernel sets that know an operator code at a version."""
    codes = [schema.OperatorCodeT(min(code, 127), None, version, code)]
    empty = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
    model, out = schema.ModelT(3, codes, [empty], buffers=[schema.BufferT()]), flatbuffers.Builder()
    out.Finish(model.Pack(out), b"TFL3")
    return judge.call(litert.sets_that_load, bytes(out.Output()))


@pytest.mark.parametrize("judge", [MAIN, TENSORFLOW], ids=lambda judge: judge.name)
def test_no_version_that_we_write_is_refused(table, judge):
    """TensorFlow's reference set lags behind its others, and none of them has blocks or 2-bit weights."""
    needed, lacking = set(litert.KERNEL_SETS), set()
    if judge is TENSORFLOW:
        needed, lacking = needed - {"reference"}, {"blocks", "int2", "weights=int2"}
    refused = []
    for row in table:
        numbers = [rule["Number"] for rule in row["Versions"] or [] if not lacking & {*rule["Facts"]}]
        if numbers and not needed <= loads(judge, row["Code"], max(numbers)):
            refused.append((row["Name"], max(numbers)))
    assert refused == []


@pytest.mark.parametrize("kind", specimens.KINDS)
def test_integer_forms_are_right_in_every_kernel_set(qtool, kind, tmp_path):
    row = specimens.coverage(qtool)[kind]
    forms = [dtype for dtype in ("int8", "int16") if row[dtype]] + ["float32"] * (kind in specimens.LAYERS)
    if not forms:
        pytest.skip("it has no integer form")
    for dtype in forms:
        specimen = specimens.specimen(kind, dtype, same_scale=row["same_scale"], hybrid=dtype == "float32")
        model = specimen.write(qtool, tmp_path).read_bytes()
        for judge in (MAIN, TENSORFLOW):
            for kernels in litert.KERNEL_SETS:
                if (kind, judge, kernels) != ("SUM", TENSORFLOW, "reference"):  # That one kernel does not rescale.
                    [outputs] = judge.call(litert.invoke, model, [specimen.inputs], kernels)
                    assert specimen.is_right(outputs), f"{dtype} in {judge.name}, {kernels}"
