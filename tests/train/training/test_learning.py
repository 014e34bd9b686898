import keras
import numpy as np
import pytest

from shorelinenet import OBSTACLE, SKY, WATER
from shorelinenet.synthetic import sample_frames
from shorelinenet_train import BUNDLED_WEIGHTS
from shorelinenet_train.data.datasets import open_data_set
from shorelinenet_train.data.labels import IGNORE, NOT_WATER, OBJECT
from shorelinenet_train.models import mobilenet, networks
from shorelinenet_train.training import history, losses
from shorelinenet_train.training.batches import batches
from shorelinenet_train.training.examples import Examples
from shorelinenet_train.training.lessons import FastLessons, PaperLessons
from shorelinenet_train.training.prepare import prepare
from shorelinenet_train.training.sky_teacher import split_not_water


def loss_of(loss, label, mask):
    target = losses.object_target(label, (32, 32))
    return float(loss(target[None], 8 * np.eye(3, dtype=np.float32)[mask[::2, ::2]][None] - 4))


def filled(value):
    return np.full((64, 64), value, np.uint8)


def test_the_paper_network_has_the_paper_size_and_a_frozen_encoder():
    model = networks.build("paper")
    assert model.count_params() == 6_504_227
    assert sum(np.prod(weight.shape) for weight in model.trainable_weights) == 4_662_243 - 2 * (512 + 256 + 128 + 64)
    assert [layer.rate for layer in model.layers if hasattr(layer, "rate")] == [0.5, 0.4, 0.3, 0.2]
    assert not any(hasattr(layer, "rate") for layer in networks.rebuilt(model).layers)


def test_the_slim_encoder_starts_with_the_features_of_the_whole_one():
    rgb = np.array([frame[..., ::-1] for frame, _ in sample_frames(2, (256, 192), seed=0)], np.float32)
    features = []
    for slim in (False, True):
        frame = keras.Input((192, 256, 3))
        taps = mobilenet.encode(mobilenet.normalise(frame), 14, slim)
        encoder = keras.Model(frame, [taps["block_5"], taps["block_14"]])
        mobilenet.load_imagenet_weights(encoder)
        features.append([np.asarray(tap).ravel() for tap in encoder(rgb)])
    (early, late), (slim_early, slim_late) = features
    assert np.abs(slim_early - early).max() < 0.02 * early.std()
    assert np.corrcoef(slim_late, late)[0, 1] > 0.7


@pytest.mark.parametrize("loss", [losses.obstacle_loss, losses.focal_loss, losses.cross_entropy])
def test_not_water_favours_neither_land_nor_sky_and_ignored_pixels_favour_nothing(loss):
    land, water, sky = (loss_of(loss, filled(NOT_WATER), filled(value)) for value in (OBSTACLE, WATER, SKY))
    assert land == pytest.approx(sky, abs=1e-6)
    assert water > land + 1
    assert loss_of(loss, filled(IGNORE), filled(WATER)) == pytest.approx(loss_of(loss, filled(IGNORE), filled(SKY)))


def test_focal_loss_at_even_odds():
    target = losses.pixel_target(filled(WATER), (64, 64))[None]
    expected = (0.25 + 2 * 0.75) * 0.5**2 * np.log(2)
    assert float(losses.focal_loss(target, np.zeros((1, 64, 64, 3), np.float32))) == pytest.approx(expected, rel=1e-4)


def test_a_small_miss_or_false_speck_costs_over_half_as_much_as_a_large_one():
    def costs(side_px):
        label, mask = filled(WATER), filled(WATER)
        label[16 : 16 + side_px, 16 : 16 + side_px], mask[16 : 16 + side_px, 16 : 16 + side_px] = OBJECT, OBSTACLE
        return loss_of(losses.obstacle_loss, label, filled(WATER)), loss_of(losses.obstacle_loss, filled(WATER), mask)

    assert (np.array(costs(4)) > 0.5 * np.array(costs(12))).all()  # for a ninth of the area


def test_a_teacher_that_wavers_on_dark_trees_still_labels_them_land():
    label, frame = filled(NOT_WATER), np.full((64, 64, 3), 40, np.uint8)
    label[40:], frame[:20] = WATER, 230
    chances = np.where(frame[..., 0] > 100, 0.95, 0.6).astype(np.float32)
    assert split_not_water(label, frame, lambda _: chances)[[5, 30, 50], 10].tolist() == [SKY, OBSTACLE, WATER]


@pytest.mark.parametrize("arch", ["fast", "paper"])
def test_batches_depend_on_seed_and_step_alone(rendered_set, tmp_path, arch):
    frames = prepare(open_data_set(rendered_set).train, tmp_path, lambda: pytest.fail("three classes need no teacher"))
    if arch == "fast":
        lessons = FastLessons(Examples(frames, (256, 192)), (256, 192))
    else:
        lessons = PaperLessons(frames, (192, 128), focal=True)
    first, second = batches(lessons, 24, 5, range(1, 3))
    (resumed,) = batches(lessons, 24, 5, range(2, 3))
    assert all(map(np.array_equal, second, resumed))
    assert not np.array_equal(first[0], second[0])
    assert np.isfinite(first[1]).all()


@pytest.mark.parametrize(
    ("iou_by_step", "is_best"), [({0: 99, 5: 97, 9: 98}, True), ({5: 99, 9: 98}, False), ({5: None}, True)]
)
def test_the_best_checkpoint_is_the_best_of_those_trained(iou_by_step, is_best):
    record = [{"step": step, "sets": {"lake": {"water_iou": iou}} if iou else {}} for step, iou in iou_by_step.items()]
    assert history.is_last_best(record) == is_best


def test_a_rebuilt_model_keeps_its_answers_and_saves_whole(tmp_path):
    model = networks.load_model(BUNDLED_WEIGHTS)
    networks.rebuilt(model, (256, 128)).save(tmp_path / "small.keras")
    small = networks.load_model(tmp_path / "small.keras")
    assert (small.name, small.output_shape) == ("fast", (None, 64, 128, 3))
    rgb = np.random.default_rng(0).integers(0, 255, (384, 512, 3), np.uint8)
    first, again = (networks.KerasBackend(each).infer(rgb) for each in (model, networks.rebuilt(small, (512, 384))))
    assert np.array_equal(first, again)
