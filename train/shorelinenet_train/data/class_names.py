"""Which of our classes each of a labelling tool's class names stands for."""

import re
from collections.abc import Collection, Mapping

from shorelinenet.core.errors import ShorelineError
from shorelinenet.core.model_format import OBSTACLE, SKY, WATER
from shorelinenet_train.data.labels import IGNORE, NOT_WATER, UNPAINTED

OWN_NAMES = {OBSTACLE: "obstacle", WATER: "water", SKY: "sky", NOT_WATER: "not water", IGNORE: "unsure"}
_VALUES = {name: value for value, name in OWN_NAMES.items()} | {
    "ignore": IGNORE,
    "void": IGNORE,
    "background": UNPAINTED,
    "unlabeled": UNPAINTED,
    "unlabelled": UNPAINTED,
}


def _folded(name: str) -> str:
    """`Not_Water` is `not water`, and LabelMe's `_background_` is `background`."""
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()


class ClassNames:
    """Water and sky go by those names, and every name that is not known is an obstacle.

    `others` gives further names their class, as in {"sea": "water"}.
    """

    def __init__(self, others: Mapping[str, str] | None = None) -> None:
        self._values = dict(_VALUES)
        for name, own_name in (others or {}).items():
            if _folded(own_name) not in _VALUES:
                raise ShorelineError(f"{name}={own_name} names no class: use one of {', '.join(OWN_NAMES.values())}")
            self._values[_folded(name)] = _VALUES[_folded(own_name)]

    def value_of(self, name: str) -> int:
        return self._values.get(_folded(name), OBSTACLE)

    def describe(self, names: Collection[str]) -> str:
        """How `names` are read, as in "water: sea, river; obstacle: buoy"."""
        groups = {own: sorted(n for n in names if self.value_of(n) == value) for value, own in OWN_NAMES.items()}
        return "; ".join(f"{own}: {', '.join(group)}" for own, group in groups.items() if group)
