import numpy as np
import pytest

from csi2pc_model.csi.alignment import unit
from csi2pc_model.csi.packet import Stream
from csi2pc_model.dataset.sites import Site, SiteChannel
from csi2pc_model.presets.fast.dataset import Stretch
from csi2pc_model.presets.fast.outside import OutsideWatch
from csi2pc_model.presets.fast.people import Person
from csi2pc_model.presets.fast.settings import FastSettings
from csi2pc_model.presets.fast.site_arrays import mismatch_limits
from csi2pc_model.presets.fast.trust import Trust

NOBODY = Person(*[0.0] * len(Person._fields))


def trust_of(receivers):
    site = Site([], np.empty((0, 3)), learned={"mismatch_limits": np.full(receivers, 0.01, np.float32)})
    return Trust(site, FastSettings(by_doppler=receivers >= 3))


def withheld(trust, receivers, mismatch, surprise, fit, seconds=5, walking=True):
    for _ in range(10 * seconds):
        trust.update([mismatch] * receivers, [NOBODY._replace(vx=float(walking), surprise=surprise, fit=fit)], 0.0)
    return trust.novelty > 1


@pytest.mark.parametrize(
    ("receivers", "mismatch", "surprise", "fit", "wanted"),
    [
        (3, 0.001, 4, 0, False),  # an odd walk in the same room
        (3, 0.1, 1.2, 0, False),  # moved furniture
        (3, 0.1, 1.9, 0.1, True),  # a moved router
        (3, 0.6, 1.9, 0.1, False),  # a larger change explains that much
        (3, 0.6, 4, 0, True),
        (1, 0.1, 1.2, 0, True),  # one receiver cannot do without its fingerprints
        (1, 0.1, 1.2, 0.8, False),
    ],
)
def test_a_changed_room_is_judged_by_its_walkers(receivers, mismatch, surprise, fit, wanted):
    assert withheld(trust_of(receivers), receivers, mismatch, surprise, fit) == wanted


def test_the_shadow_of_someone_who_stays_is_no_change_of_the_room():
    trust = trust_of(1)
    assert not withheld(trust, 1, 0.001, 1, 1)
    assert not withheld(trust, 1, 0.5, 1, 0, seconds=600, walking=False)


@pytest.mark.parametrize(
    ("mismatches", "wanted"),
    [([0.002, 0.13], 0.004), ([0.002] * 18 + [0.03, 0.13], 0.004), ([0.01, 0.04, 0.05, 0.06], 0.1)],
)
def test_a_few_takes_in_a_deep_shadow_do_not_make_every_room_familiar(mismatches, wanted):
    site = Site([SiteChannel(unit(np.ones((1, 8), np.complex64)), *[None] * 4)], np.empty((0, 3)))
    stretches = [Stretch(0, None, np.full((50, 1), mismatch), None, None) for mismatch in mismatches]
    assert mismatch_limits(site, stretches, [Stream("csi", "", 1, 1, tuple(range(8)))]) == pytest.approx([wanted])


def test_a_long_good_run_does_not_excuse_a_radio_that_is_then_moved():
    trust = trust_of(3)
    assert not withheld(trust, 3, 0.001, 1, 1, seconds=600)
    assert withheld(trust, 3, 0.1, 3, 0, seconds=9)


def test_an_odd_first_moment_is_not_held_against_someone_who_then_stays():
    trust = trust_of(1)
    assert withheld(trust, 1, 0.1, 1, 0, seconds=1)
    assert not withheld(trust, 1, 0.001, 1, 0, seconds=1, walking=False)


@pytest.mark.parametrize(
    ("before", "after", "at_the_edge", "widened"),
    [(0, 0, True, False), (0.6, 0.6, True, False), (0, 0.6, False, False), (0, 0.6, True, True)],
)
def test_the_ellipse_widens_when_a_shadow_stops_fitting_at_the_edge(before, after, at_the_edge, widened):
    places = np.mgrid[0:4:0.2, 0:4:0.2].reshape(2, -1).T
    watch, walker = OutsideWatch(places, FastSettings()), (0, 2) if at_the_edge else (2, 2)
    for misfit in [before] * 50 + [after] * 20:
        outside_m = watch.error_m(walker, misfit)
    xx, _, _ = trust_of(3).covariance(NOBODY._replace(cov_xx=0.01), outside_m)
    assert (xx > 0.5) == widened
