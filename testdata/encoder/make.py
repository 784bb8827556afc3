"""Writes, beside this file, a small image encoder as IR text, and samples for it.

It has what the accuracy methods look for: uneven channels behind a hard swish, a layer norm as Keras spells it,
and an RMS norm in a composite. The statistics and the recipe in release1/ hold only for these very weights.
"""

import math
import random
from pathlib import Path

CHANNELS, TOKENS, HIDDEN = 16, 16, 64

MODEL = """\
// A convolution, a residual block between two norms, and a head. make.py writes this file.
func main(image: float32[1,4,4,2]) {
  stem: float32[1,4,4,16] = CONV_2D(image, float32[16,3,3,2]{STEM}, float32[16]{0}, stride_w=1, stride_h=1)
  opened: float32[1,4,4,16] = HARD_SWISH(stem)
  mixed: float32[1,4,4,16] = CONV_2D(opened, float32[16,1,1,16]{MIX}, float32[16]{0}, stride_w=1, stride_h=1)
  tokens: float32[1,16,16] = RESHAPE(mixed, int32[3]{1, 16, 16})

  mean: float32[1,16,1] = MEAN(tokens, int32[1]{2}, keep_dims=true)
  squares: float32[1,16,16] = SQUARED_DIFFERENCE(tokens, mean)
  variance: float32[1,16,1] = MEAN(squares, int32[1]{2}, keep_dims=true)
  floored: float32[1,16,1] = ADD(variance, float32[]{0.001})
  factor: float32[1,16,1] = RSQRT(floored)
  scaled: float32[1,16,16] = MUL(tokens, factor)
  offset: float32[1,16,1] = MUL(mean, factor)
  normalized: float32[1,16,16] = SUB(scaled, offset)

  hidden: float32[1,16,64] = FULLY_CONNECTED(normalized, float32[64,16]{UP}, keep_num_dims=true, \
fused_activation_function=RELU)
  update: float32[1,16,16] = FULLY_CONNECTED(hidden, float32[16,64]{DOWN}, keep_num_dims=true)
  sum: float32[1,16,16] = ADD(tokens, update)
  final: float32[1,16,16] = STABLEHLO_COMPOSITE(sum, @rms_norm, name="odml.rms_norm")
  features: float32[1,8] = FULLY_CONNECTED(final, float32[8,256]{HEAD})
  return features
}

func rms_norm(x: float32[1,16,16]) {
  squares: float32[1,16,16] = MUL(x, x)
  power: float32[1,16,1] = MEAN(squares, int32[1]{2}, keep_dims=true)
  floored: float32[1,16,1] = ADD(power, float32[]{1e-6})
  factor: float32[1,16,1] = RSQRT(floored)
  y: float32[1,16,16] = MUL(x, factor)
  return y
}
"""


def weights(source: random.Random, rows: list[float], columns: list[float]) -> str:
    """A matrix that keeps the size of its input, but for a factor for each row and column."""
    spread = 1 / math.sqrt(len(columns))
    lines = (", ".join(f"{source.gauss(0, spread) * row * column:.2g}" for column in columns) for row in rows)
    return "\n    " + ",\n    ".join(lines) + "\n  "


def uneven(count: int, power: int) -> list[float]:
    return [4.0 ** (power * (i % 3 - 1)) for i in range(count)]


def images(source: random.Random, count: int) -> str:
    """Each has a brightness of its own, so that the rows of a norm differ in size."""
    sizes = [math.exp(source.uniform(-2, 0)) for _ in range(count)]
    return "".join(",".join(f"{size * source.uniform(-1, 1):.2f}" for _ in range(32)) + "\n" for size in sizes)


def main() -> None:
    folder, source, text = Path(__file__).parent, random.Random(1), MODEL
    for name, rows, columns in (
        ("STEM", uneven(CHANNELS, 1), [1.0] * 18),
        ("MIX", [1.0] * CHANNELS, uneven(CHANNELS, -1)),
        ("UP", uneven(HIDDEN, 1), [1.0] * CHANNELS),
        ("DOWN", [0.1] * CHANNELS, uneven(HIDDEN, -1)),
        ("HEAD", [1.0] * 8, [1.0] * TOKENS * CHANNELS),
    ):
        text = text.replace(f"{{{name}}}", f"{{{weights(source, rows, columns)}}}")
    (folder / "model.qir").write_text(text)
    (folder / "calibration.csv").write_text(images(source, 100))
    (folder / "test.csv").write_text(images(source, 100))


if __name__ == "__main__":
    main()
