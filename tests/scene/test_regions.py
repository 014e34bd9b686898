import cv2
import numpy as np
import pytest

from shorelinenet.scene.regions import find_regions, first_rows, runs


@pytest.mark.parametrize("seed", range(20))
def test_regions_measure_as_opencv_does(seed):
    rng = np.random.default_rng(seed)
    cells = rng.random(rng.integers(1, 40, 2)) < seed / 19
    cells = np.pad(cells, (rng.integers(0, 4, 2), (0, 0)))
    labels, corners, areas = find_regions(cells)
    assert np.array_equal(labels > 0, cells)
    stats = cv2.connectedComponentsWithStats(cells.view(np.uint8))[2][1:].tolist()
    expected = sorted([x, y, x + width, y + height, area] for x, y, width, height, area in stats)
    assert sorted(np.vstack([corners, areas]).T[1:].tolist()) == expected
    assert areas[0] == 0


def test_runs_and_first_rows_reach_the_edges():
    assert runs(np.array([1, 0, 0, 1, 1], bool)) == [[0, 1], [3, 5]]
    assert first_rows(np.array([[1, 0, 0], [1, 1, 0]], bool)).tolist() == [0, 1, 2]
