import pytest

from rig.rover_double import SHIPPED_PARAMETERS
from shorelinenet.links.rover_parameters import ParameterWatch, rules


def watching(min_range_m=0.5, **values):
    watch = ParameterWatch(min_range_m)
    for name, value in (SHIPPED_PARAMETERS | values).items():
        watch.take(name, value)
    return watch


def test_the_shipped_file_holds_the_right_values():
    right = {name: rule.right_value for name, rule in rules().items()}
    assert right.pop("ARMING_CHECK") == 1, "the owner's choice of checks is left alone"
    assert right.items() <= SHIPPED_PARAMETERS.items()
    assert not watching().wrong


@pytest.mark.parametrize(
    ("name", "wrong_value", "other_good_value"),
    [("PRX1_MIN", 0.5, 0.2), ("AVOID_ENABLE", 5, 3), ("AVOID_MARGIN", 0.5, 6), ("PRX1_MAX", 2, 40)],
)
def test_only_a_harmful_value_is_wrong(name, wrong_value, other_good_value):
    assert [wrong.name for wrong in watching(**{name: wrong_value}).wrong] == [name]
    assert not watching(**{name: other_good_value}).wrong


def test_bendyrulers_parameters_count_only_while_it_is_on():
    assert watching(OA_DB_SIZE=100).wrong
    assert not watching(OA_DB_SIZE=100, OA_TYPE=0).wrong


def test_the_margin_must_reach_beyond_a_blocked_scan():
    (wrong,) = watching(min_range_m=4).wrong
    assert (wrong.name, wrong.rule.right_value) == ("AVOID_MARGIN", 5)


def test_a_late_answer_with_the_old_value_does_not_hide_a_wrong_one():
    watch = watching(ARMING_CHECK=1)
    watch.names_to_ask(0)
    watch.take("PRX1_ORIENT", 1)
    watch.take("PRX1_ORIENT", 0)
    assert watch.wrong
    assert watch.names_to_ask(0.1) == ["PRX1_ORIENT"]
    watch.take("PRX1_ORIENT", 0)
    assert not watch.wrong


def test_lost_answers_are_asked_for_again_and_then_one_parameter_a_second():
    watch = ParameterWatch(0.5)
    for name in watch.names_to_ask(0)[1:]:
        watch.take(name, 0)
    assert not watch.is_read
    assert [watch.names_to_ask(time_s) for time_s in (1, 2, 3)] == [["PRX1_TYPE"]] * 3
    asked = [name for tenth in range(40, 340) for name in watch.names_to_ask(tenth / 10)]
    assert len(asked) == 30 and set(asked) == set(rules())
    assert watch.is_read and watch.unread == ["PRX1_TYPE"]
