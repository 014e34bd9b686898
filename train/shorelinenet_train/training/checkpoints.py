"""What a run keeps in its folder, so that it can be stopped at any moment and go on."""

import json
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from shorelinenet import ShorelineError
from shorelinenet.core.atomic_files import replacing
from shorelinenet_train.training import history

_STATE_NAME = "resume.npz"
_SAVE_EVERY_S = 60  # the most that a kill or a cut in power costs


def saved_identity(out: Path) -> dict[str, Any] | None:
    """The recipe and data of the run in the folder `out`, if it holds one."""
    if not (out / _STATE_NAME).exists():
        return None
    with np.load(out / _STATE_NAME) as state:
        return json.loads(str(state["identity"]))


def refuse_other_run(out: Path, identity: Mapping[str, Any]) -> None:
    """Stop before anything in `out` is overwritten by a run that is not the one that wrote it."""
    earlier, wanted = saved_identity(out), json.loads(json.dumps(identity))
    if earlier is None:
        if (out / "model.keras").exists():
            raise ShorelineError(f"{out} already holds a model.keras: choose a new --out")
        return
    # A key that the earlier run did not record is no change.
    earlier_labels = earlier.pop("labels", {})
    if changes := [f"{key} was {value}" for key, value in earlier.items() if wanted.get(key) != value]:
        raise ShorelineError(f"{out} holds another run ({', '.join(changes)}): repeat that, or choose a new --out")
    if changed := [name for name, fingerprint in earlier_labels.items() if wanted["labels"][name] != fingerprint]:
        raise ShorelineError(
            f"{out} holds a run on other frames or masks ({', '.join(changed)} has changed): choose a new --out"
        )


class Progress:
    """How far the run in `out` has come. `variables` are the model's, then the optimiser's."""

    def __init__(self, out: Path, identity: Mapping[str, Any], variables: Sequence[keras.Variable]) -> None:
        self._out, self._identity, self._variables = out, json.dumps(identity), variables
        self.step = 0
        self.record: list[history.Validation] = []
        earlier_s = self._resume() if (out / _STATE_NAME).exists() else 0.0
        self._saved_s = time.monotonic()
        self._started_s = self._saved_s - earlier_s

    @property
    def elapsed_s(self) -> float:
        """Time spent training, over all sittings."""
        return time.monotonic() - self._started_s

    @property
    def is_save_due(self) -> bool:
        return time.monotonic() - self._saved_s > _SAVE_EVERY_S

    def save(self) -> None:
        progress = json.dumps([self.step, self.elapsed_s, self.record])
        arrays = map(keras.ops.convert_to_numpy, self._variables)
        with replacing(self._out / _STATE_NAME) as scratch:
            np.savez(scratch, *arrays, progress=progress, identity=self._identity)
        self._saved_s = time.monotonic()

    def write_results(self, model: keras.Model, is_best: bool) -> None:
        """Write last.keras, the record and its plot, and model.keras too if this checkpoint `is_best`."""
        for name in ("last.keras", "model.keras") if is_best else ("last.keras",):
            with replacing(self._out / name) as scratch:
                model.save(scratch)
        (self._out / "history.json").write_text(json.dumps(self.record, indent=1))
        history.plot(self.record, self._out / "curves.png")

    def _resume(self) -> float:
        """Put the saved values back. Returns the seconds that they took."""
        with np.load(self._out / _STATE_NAME) as state:
            arrays = [state[name] for name in state if name.startswith("arr_")]
            self.step, earlier_s, self.record = json.loads(str(state["progress"]))
        if [array.shape for array in arrays] != [tuple(variable.shape) for variable in self._variables]:
            raise ShorelineError(
                f"{self._out} was begun with another network: "
                f"go on with --init {self._out / 'last.keras'} and a new --out"
            )
        for variable, array in zip(self._variables, arrays, strict=True):
            variable.assign(array)
        return earlier_s
