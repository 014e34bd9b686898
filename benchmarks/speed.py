"""Times the product beside the paper's bare network, then every output and source on small and large frames.

    python -m benchmarks.speed [library] [outputs] [sources] [--model FILE]

It needs Linux, the dev extra and an otherwise idle machine. Real frames come from the folder that SHORELINE_DATA
names; without it, they are rendered. The first run converts the paper's network, which takes a minute more.
"""

import argparse
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmarks import command_speed, library_speed

SECTIONS = "library", "outputs", "sources"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n\n|", " | ".join(header), "|\n|" + " --- |" * len(header))
    for row in rows:
        print("|", " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)} (default: all)")
    parser.add_argument("--model", type=Path, help="the model that the library section times (default: bundled)")
    parser.add_argument(
        "--paper",
        type=Path,
        default=Path("runs/benchmark/paper.tflite"),
        help="where the paper's network is kept between runs (default: %(default)s)",
    )
    options = parser.parse_args()
    chosen = options.sections or SECTIONS
    if set(chosen) - set(SECTIONS):
        parser.error(f"the sections are {', '.join(SECTIONS)}")
    if "library" in chosen:
        rows = library_speed.rows(options.model, options.paper)
        print_table("The library, on one thread", library_speed.HEADER, rows)
    with tempfile.TemporaryDirectory() as scratch:
        if "outputs" in chosen:
            print_table("Outputs", command_speed.OUTPUTS_HEADER, command_speed.output_rows(Path(scratch)))
        if "sources" in chosen:
            print_table("Sources", command_speed.SOURCES_HEADER, command_speed.source_rows(Path(scratch)))


if __name__ == "__main__":
    main()
