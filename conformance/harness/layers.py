"""Small float models, one for each way in which an op can hold weights."""

from pathlib import Path

import numpy as np

from harness.litert import Array, Arrays
from harness.tool import Qtool

# Each has its input, the shapes of its constants w and v, and its ops.
_TABLE = (24, 64)
_LAYERS: dict[str, tuple[str, list[tuple[int, ...]], str]] = {
    "dense": ("float32[3,64]", [_TABLE], "y: float32[3,24] = FULLY_CONNECTED(x, w, _, fused_activation_function=RELU)"),
    "narrow": ("float32[1,128]", [(3, 128)], "y: float32[1,3] = FULLY_CONNECTED(x, w, _)"),
    "product": ("float32[2,3,24]", [(2, *_TABLE)], "y: float32[2,3,64] = BATCH_MATMUL(x, w)"),
    "lookup": ("int32[5]", [_TABLE], "y: float32[5,64] = EMBEDDING_LOOKUP(x, w)"),
    "tied": (
        "int64[?2,5]",
        [_TABLE],
        "rows: float32[?2,5,64] = GATHER(w, x)\ny: float32[?2,5,24] = FULLY_CONNECTED(rows, w, _, keep_num_dims=true)",
    ),
    "mel": (
        "float32[3,64]",
        [_TABLE],
        """power: float32[3,64] = POW(x, float32[]{4})
        bank: float32[24,64] = MAXIMUM(w, float32[]{0})
        mel: float32[3,24] = FULLY_CONNECTED(power, bank, _)
        floored: float32[3,24] = MAXIMUM(mel, float32[]{1e-12})
        y: float32[3,24] = LOG(floored)""",
    ),
    "composite": (
        "float32[3,64]",
        [_TABLE, (32, 24)],
        'y: float32[3,32] = STABLEHLO_COMPOSITE(x, v, @both, name="test.both", composite_attributes="AAABACQB")',
    ),
}
_DECOMPOSITION = """func both(x: float32[3,64], v: float32[32,24]) {
    %s
    hidden: float32[3,24] = FULLY_CONNECTED(x, w, _)
    y: float32[3,32] = FULLY_CONNECTED(hidden, v, _)
    return y
}"""
NAMES = list(_LAYERS)


def write(qtool: Qtool, name: str, folder: Path) -> tuple[Path, Arrays]:
    """Returns the file of a model, and samples for it."""
    port, shapes, ops = _LAYERS[name]
    random = np.random.RandomState(0)
    # Channels differ in size, so a kernel that reads one scale for all goes wrong.
    weights = [random.randn(*shape) * random.uniform(0.2, 1, (*shape[:-1], 1)) for shape in shapes]
    constants = [_constant(label, values) for label, values in zip("wv", weights, strict=False)]
    text = "\n".join([f"func main(x: {port}) {{", *constants, ops, "return y }"])
    if "@both" in ops:
        text += "\n" + _DECOMPOSITION % constants[0]
    source, path = folder / f"{name}.qir", folder / f"{name}.tflite"
    source.write_text(text)
    qtool("opt", source, "-o", path)
    dtype, sizes = port.rstrip("]").replace("?", "").split("[")
    shape = (32, *map(int, sizes.split(",")))
    return path, {"x": (random.randn(*shape) if dtype == "float32" else random.randint(0, 24, shape)).astype(dtype)}


def _constant(label: str, values: Array) -> str:
    return f"{label}: float32{list(values.shape)} = {{{', '.join(map(str, values.ravel()))}}}"
