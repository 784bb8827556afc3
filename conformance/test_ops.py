"""Each op in each type, against the live LiteRT."""

import os
import subprocess

import numpy as np
import pytest

from harness import recording
from harness.environments import SUITE


@pytest.fixture(scope="module", params=recording.FAMILIES)
def family(request):
    return request.param


@pytest.fixture(scope="module")
def judged(family):
    return recording.judge(family)


def test_our_kernels_agree(family, judged, tmp_path):
    recording.write(tmp_path / f"{family}.bz2", (record for _, record in judged))
    environment = os.environ | {"QTOOL_RECORDINGS": str(tmp_path)}
    command = ["go", "test", "-count=1", "-run=^TestReplay$", "."]
    replay = subprocess.run(command, cwd=SUITE, env=environment, capture_output=True, text=True)
    assert replay.returncode == 0, replay.stdout + replay.stderr


def test_recording_is_current(family, judged):
    remedy = f"run `conformance/run record {family}`"
    live = [(case, record) for case, record in judged if case.recorded]
    stored = list(recording.read(recording.FOLDER / f"{family}.bz2"))
    assert len(stored) == len(live), remedy
    for (case, new), old in zip(live, stored, strict=True):
        assert (new.header, new.blobs[0]) == (old.header, old.blobs[0]), f"{case}: {remedy}"
        for tensor, got, want in zip(new.tensors(), new.blobs[1:], old.blobs[1:], strict=True):
            if tensor["dtype"].startswith(("float", "complex")):  # These differ a little between processors.
                values = np.frombuffer(got, tensor["dtype"]), np.frombuffer(want, tensor["dtype"])
                np.testing.assert_allclose(*values, case.tolerance, case.tolerance, err_msg=f"{case}: {remedy}")
            else:
                assert got == want, f"{case}: {remedy}"
