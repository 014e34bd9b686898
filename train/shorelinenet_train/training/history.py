"""A run's validation record, and its plot."""

from pathlib import Path
from statistics import mean
from typing import TypedDict

from matplotlib.figure import Figure

from shorelinenet_train.evaluation.figures import Figures


class Validation(TypedDict):
    step: int
    epoch: float
    minutes: float
    loss: float | None
    sets: dict[str, Figures]


def merit(validation: Validation) -> float:
    """What the best checkpoint is best at: IoU, plus a tenth of obstacle F1, averaged over the sets."""
    return mean(
        (figures.get("miou") or figures["water_iou"] or 0) + 0.1 * (figures.get("obstacle_f1") or 0)
        for figures in validation["sets"].values()
    )


def is_last_best(history: list[Validation]) -> bool:
    """Whether the latest checkpoint is the best one trained so far. Without validation frames, it always is."""
    return not history[-1]["sets"] or merit(history[-1]) >= max(merit(entry) for entry in history if entry["step"])


def summary(validation: Validation) -> str:
    def listed(figures: Figures) -> str:
        return " ".join(f"{key} {value:.4g}" for key, value in figures.items() if value is not None and key != "frames")

    sets = " | ".join(f"{name}: {listed(figures)}" for name, figures in validation["sets"].items())
    return f"epoch {validation['epoch']:.1f} | {sets}"


def plot(history: list[Validation], path: Path) -> None:
    figure = Figure((12, 3.6), layout="constrained")
    loss_axes, iou_axes, f1_axes = figure.subplots(1, 3)
    epochs = [entry["epoch"] for entry in history]
    loss_axes.plot(epochs, [entry["loss"] for entry in history], ".-", label="training")
    for name in history[-1]["sets"]:
        for axes, key in ((iou_axes, "water_iou"), (iou_axes, "miou"), (f1_axes, "obstacle_f1")):
            values = [entry["sets"][name].get(key) for entry in history]
            if any(value is not None for value in values):
                axes.plot(epochs, values, ".-", label=f"{name} {key}".replace("$", r"\$"))
    for axes, title in ((loss_axes, "Loss"), (iou_axes, "Validation IoU, %"), (f1_axes, "Validation obstacle F1")):
        axes.set(title=title, xlabel="epoch")
        axes.grid(alpha=0.3)
        if axes.lines:
            axes.legend()
    figure.savefig(path)
