"""Writes, beside this file, a streaming tone meter as IR text and three recordings for it."""

import math
import random
from collections.abc import Iterable
from pathlib import Path

FRAME = 8
WINDOW = 2 * FRAME
CYCLES = (2, 5)  # of the two tones, in one window

MODEL = """\
// Measures the levels of two tones in a stream of frames. make.py writes this file.
func main(frame: float32[1,8]) {
  CALL_ONCE(@initialize)
  history: resource[] = VAR_HANDLE(shared_name=history)
  earlier: float32[1,8] = READ_VARIABLE(history)
  window: float32[1,16] = CONCATENATION(earlier, frame, axis=1)
  ASSIGN_VARIABLE(history, frame)

  waves: float32[4,16] = {
WAVES
  }
  parts: float32[1,4] = FULLY_CONNECTED(window, waves)
  squares: float32[1,4] = SQUARE(parts)
  rise: float32[1,2] = FULLY_CONNECTED(squares, float32[2,4]{0.25, 0.25, 0, 0, 0, 0, 0.25, 0.25})

  level: resource[] = VAR_HANDLE(shared_name=level)
  before: float32[1,2] = READ_VARIABLE(level)
  rest: float32[1,2] = MUL(before, float32[]{0.75})
  levels: float32[1,2] = ADD(rest, rise)
  ASSIGN_VARIABLE(level, levels)
  return levels
}

func initialize() {
  history: resource[] = VAR_HANDLE(shared_name=history)
  ASSIGN_VARIABLE(history, float32[1,8]{0})
  level: resource[] = VAR_HANDLE(shared_name=level)
  ASSIGN_VARIABLE(level, float32[1,2]{0.1, 0.1})
}
"""


def row(numbers: Iterable[float]) -> str:
    return ", ".join(f"{round(number, 3) + 0:g}" for number in numbers)


def phase(cycles: int, time: int) -> float:
    return 2 * math.pi * cycles * time / WINDOW


def recording(frames: int, source: random.Random) -> list[str]:
    """Both tones in noise, at volumes that change every five frames."""
    rows = []
    for frame in range(frames):
        if frame % 5 == 0:
            volumes = [source.random() for _ in CYCLES]
        times = range(frame * FRAME, (frame + 1) * FRAME)
        tones = (sum(v * math.sin(phase(c, time)) for v, c in zip(volumes, CYCLES, strict=True)) for time in times)
        rows.append(row(tone + source.uniform(-0.1, 0.1) for tone in tones).replace(" ", "") + "\n")
    return rows


def main() -> None:
    folder, source = Path(__file__).parent, random.Random(1)
    waves = [row(wave(phase(c, t)) / FRAME for t in range(WINDOW)) for c in CYCLES for wave in (math.cos, math.sin)]
    (folder / "model.qir").write_text(MODEL.replace("WAVES", ",\n".join(f"    {wave}" for wave in waves)))
    (folder / "calibration.csv").write_text("".join(recording(200, source)))
    stream = recording(20, source)
    (folder / "first.csv").write_text("".join(stream[:10]))
    (folder / "second.csv").write_text("".join(stream[10:]))


if __name__ == "__main__":
    main()
