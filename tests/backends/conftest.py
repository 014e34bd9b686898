import pytest

from shorelinenet.synthetic import sample_frames


@pytest.fixture(scope="session")
def frame_bgr():
    return next(sample_frames(1, (640, 480), seed=3))[0]


@pytest.fixture
def short_gate(monkeypatch):
    """Engines are gated on two frames, not sixteen: these tests are about what happens round the gate."""
    from shorelinenet import parity

    rendered_inputs = parity.rendered_inputs
    monkeypatch.setattr(parity, "rendered_inputs", lambda _, size_wh, seed: rendered_inputs(2, size_wh, seed))
