"""Fused LSTMs, RNNs and SVDF: float, hybrid and integer."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from harness.builder import Case, op
from harness.environments import MAIN, TENSORFLOW
from harness.tensors import Tensor, const, tensor

BATCH, STEPS, DEPTH, AUX_DEPTH = 2, 4, 7, 3
X_SCALE, H_SCALE, WEIGHT_SCALE = 0.021, 0.0071, 0.004


def weights(form: str, *shape: int, gate: int = 0) -> Tensor:
    if form == "float":
        return const(tensor("float32", *shape, low=-0.5, high=0.5))
    return const(tensor("int8", *shape, low=-127, q=(WEIGHT_SCALE * (1 + gate / 7), 0)))


def bias(form: str, size: int, limit: int = 9000) -> Tensor:
    if form == "integer":
        return const(tensor("int32", size, low=-limit, high=limit, q=(X_SCALE * WEIGHT_SCALE, 0)))
    return weights("float", size)


def state(*shape: int) -> Tensor:
    return tensor("float32", *shape, variable=True)


def sequence(time_major: bool, depth: int = DEPTH) -> Tensor:
    return tensor("float32", *((STEPS, BATCH) if time_major else (BATCH, STEPS)), depth)


def settings(form: str) -> dict[str, Any]:
    return {"steps": 2, "tolerance": 1e-4, "asymmetric_quantize_inputs": form == "asymmetric"}


@dataclass(frozen=True)
class Cell:
    """An LSTM's operands. The form is float, hybrid, asymmetric (hybrid, with a zero point) or integer."""

    form: str
    cifg: bool = False
    peephole: bool = False
    projection: int = 0
    norm: bool = False
    cells: int = 9

    @property
    def width(self) -> int:
        return self.projection or self.cells

    def gates(self, operands: list[Tensor]) -> list[Tensor | None]:
        return [None if self.cifg else operands[0], *operands[1:]]

    def matrices(self, depth: int) -> list[Tensor | None]:
        return self.gates([weights(self.form, self.cells, depth, gate=gate) for gate in range(4)])

    def vectors(self, count: int, form: str, scale: float) -> list[Tensor | None]:
        if self.form == "integer":
            return self.gates([const(tensor("int16", self.cells, q=(scale * (1 + i / 5), 0))) for i in range(count)])
        return self.gates([weights(form, self.cells) for _ in range(count)])

    def parameters(self, depth: int = DEPTH) -> list[Tensor | None]:
        peepholes = self.vectors(3, self.form, 2e-5) if self.peephole else [None] * 3
        biases = self.gates([bias(self.form, self.cells, 10**7 if self.norm else 9000) for _ in range(4)])
        projection = [weights(self.form, self.width, self.cells), bias(self.form, self.width)]
        return [
            *self.matrices(depth),
            *self.matrices(self.width),
            *peepholes,
            *biases,
            *(projection if self.projection else [None] * 2),
        ]

    def norms(self) -> list[Tensor | None]:
        return self.vectors(4, "float", 3e-5) if self.norm else [None] * 4

    def states(self) -> list[Tensor]:
        return [state(BATCH, self.width), state(BATCH, self.cells)]

    def case(self, kind: str, x: Tensor, exponent: int = -12, hidden_zero: int = 0, **options: Any) -> Case:
        h, c = self.states()
        options = {"fused_activation_function": "TANH", **settings(self.form), **options}
        if self.form == "integer":
            x = replace(x, dtype="int8", q=(X_SCALE, -11))
            h = replace(h, dtype="int8", q=(H_SCALE, 6))
            c = replace(c, dtype="int16", q=(2.0**exponent, 0))
            hidden = (0.0063, hidden_zero) if self.projection else h.q
            gates = [tensor("int16", 0, q=(2e-4 * (1 + gate / 3), 0)) for gate in range(4)]
            options |= {"out": tensor("int8", q=h.q), "intermediates": [*gates, tensor("int8", 0, q=hidden)]}
        return op(kind, x, *self.parameters(), h, c, *self.norms(), **options)


def lstms() -> Iterator[Case]:
    kind = "UNIDIRECTIONAL_SEQUENCE_LSTM"
    for form in ("float", "hybrid", "asymmetric", "integer"):
        for i, (cifg, peephole, projection, norm) in enumerate(itertools.product((False, True), repeat=4)):
            # LiteRT's integer peephole is right only with as many outputs as cells.
            cell = Cell(form, cifg, peephole, projection * (9 if peephole and form == "integer" else 5), norm)
            yield replace(cell.case(kind, sequence(i % 3 == 0), time_major=i % 3 == 0), recorded=form != "asymmetric")
        clipped = Cell(form, projection=5)
        yield clipped.case(kind, sequence(False), cell_clip=0.6, proj_clip=0.3)
        yield clipped.case("LSTM", tensor("float32", BATCH, DEPTH))
        yield Cell(form, cifg=True, peephole=True, norm=True).case("LSTM", tensor("float32", BATCH, DEPTH))
        yield replace(Cell(form, cells=37).case(kind, sequence(False)), recorded=False)
    for activation in ("RELU", "RELU6", "RELU_N1_TO_1"):  # With NONE, LiteRT reads buffers that it has not filled.
        yield Cell("float").case(kind, sequence(False), fused_activation_function=activation)
    for exponent in range(-15, -8):
        yield Cell("integer").case(kind, sequence(False), exponent)
    for judge in (MAIN, TENSORFLOW):
        yield Cell("integer", peephole=True, norm=True).case(kind, sequence(True), time_major=True, judge=judge)
        yield Cell("integer", projection=5).case(kind, sequence(False), hidden_zero=40, judge=judge)
    diagonal = Cell("float").case(kind, sequence(False), diagonal_recurrent_tensors=True, kernels="optimized")
    diagonal.main.nodes[0].inputs[5:9] = [weights("float", 9) for _ in range(4)]
    yield diagonal
    yield Cell("float").case(kind, sequence(False, DEPTH + 1), fails="has shape [9,7]; want [9,8]")
    yield Cell("float").case(kind, sequence(True), fails="a batch of 4 needs")


def second_inputs() -> Iterator[tuple[str, bool, bool, Tensor | None, bool]]:
    """Yields form, time_major, merge_outputs, the auxiliary input, and whether that has weights."""
    for form, time_major in itertools.product(("float", "hybrid", "asymmetric"), (False, True)):
        yield form, time_major, time_major, None, False
        yield form, time_major, not time_major, None, False
        yield form, time_major, True, sequence(time_major, AUX_DEPTH), True
        yield form, time_major, False, sequence(time_major), False


def bidirectional() -> Iterator[Case]:
    """Leaves out the forms in which LiteRT takes a wrong stride, input or number of steps. qtool follows the rest."""
    for form, time_major, merge, aux, weighted in second_inputs():
        x = sequence(time_major)
        options = {"time_major": time_major, "merge_outputs": merge, "out": 2 - merge, **settings(form)}
        options |= {"fused_activation_function": "TANH", "recorded": form != "asymmetric"}
        cell = Cell(form, cifg=time_major, peephole=merge, projection=5 * (aux is None))
        if time_major or not merge:
            operands = [*cell.parameters(), *cell.parameters(), *cell.states(), *cell.states(), aux]
            operands += [*cell.matrices(AUX_DEPTH), *cell.matrices(AUX_DEPTH)] if weighted else [None] * 8
            yield op("BIDIRECTIONAL_SEQUENCE_LSTM", x, *operands, **options)
        if form == "float" if time_major else weighted or aux is None:
            operands = [*rnn(form), *rnn(form), aux and sequence(time_major)]
            operands += [weights(form, 9, DEPTH) if weighted else None for _ in range(2)]
            yield op("BIDIRECTIONAL_SEQUENCE_RNN", x, *operands, **options)


def rnn(form: str) -> list[Tensor]:
    return [weights(form, 9, DEPTH), weights(form, 9, 9), bias(form, 9), state(BATCH, 9)]


def rnns() -> Iterator[Case]:
    for form, activation in itertools.product(("float", "hybrid", "asymmetric"), ("TANH", "RELU")):
        options = {"fused_activation_function": activation, **settings(form)}
        yield op("RNN", tensor("float32", BATCH, DEPTH), *rnn(form), **options)
        for major in (False, True):
            yield op("UNIDIRECTIONAL_SEQUENCE_RNN", sequence(major), *rnn(form), time_major=major, **options)


def svdfs() -> Iterator[Case]:
    filters, memory = 6, 3
    for form, rank, biased in itertools.product(("float", "hybrid", "asymmetric", "integer"), (1, 2), (False, True)):
        x, history = tensor("float32", BATCH, DEPTH), state(BATCH, filters * memory)
        time = weights(form, filters, memory)
        options = {**settings(form), "steps": 4, "rank": rank, "fused_activation_function": "RELU"}
        if form == "integer":
            x = replace(x, dtype="int8", q=(X_SCALE, -11))
            history = replace(history, dtype="int16", q=(9e-5, 0))
            time = const(tensor("int16", filters, memory, q=(2e-5, 0), low=-9000, high=9000))
            options["out"] = tensor("int8", q=(0.006, -20))
        elif biased:
            options["fused_activation_function"] = "TANH"
        offsets = bias(form, filters // rank, 10**8) if biased else None
        yield op("SVDF", x, weights(form, filters, DEPTH), time, offsets, history, **options)


def cases() -> Iterator[Case]:
    yield from itertools.chain(lstms(), bidirectional(), rnns(), svdfs())
