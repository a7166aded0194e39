from types import SimpleNamespace

import pytest

from csi2pc_model import InputError
from csi2pc_model.dataset.split import split
from csi2pc_model.recordings.recording import Labels

MMFI = [
    SimpleNamespace(name="", labels=Labels(f"E{(subject + 9) // 10:02}", f"S{subject:02}", f"A{action:02}"))
    for subject in range(1, 41)
    for action in (1, 2)
]


def values(parts, label):
    return [sorted({getattr(item.labels, label) for item in part}) for part in parts]


def test_subject_protocol_is_the_papers():
    train, validation, test = values(split(MMFI, "subject"), "subject")
    assert (len(train), len(validation), len({*train, *validation, *test})) == (30, 2, 40)
    assert test == [f"S{number:02}" for number in range(5, 41, 5)]


def test_room_protocol_both_ways():
    assert values(split(MMFI, "room"), "room") == [["E01", "E02"], [], ["E03", "E04"]]
    assert values(split(MMFI, "room-reverse"), "room") == [["E03", "E04"], [], ["E01", "E02"]]


def test_a_protocol_needs_its_labels():
    with pytest.raises(InputError, match="take: has no subject label"):
        split([SimpleNamespace(name="take", labels=Labels())], "subject")
    with pytest.raises(InputError, match="needs 2 rooms"):
        split(MMFI[:4], "room")
