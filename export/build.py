"""shoreline-export, straight from a clone: python export/build.py --target tensorrt"""

import sys
from pathlib import Path

sys.path[:0] = [str(Path(__file__).resolve().parents[1] / folder) for folder in ("runtime", "train", "export")]

if __name__ == "__main__":
    try:
        from shorelinenet_export.command import main
    except ModuleNotFoundError as error:
        sys.exit(
            f"build.py: {error}: install the project first, with pip install '.[export]', or '.[onnx]' for TensorRT"
        )
    sys.exit(main())
