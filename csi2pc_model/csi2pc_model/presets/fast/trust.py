"""Whether a running model's answers can be trusted. It judges by what makes them wrong, not by what is only new."""

import math
from collections import deque
from collections.abc import Sequence
from statistics import fmean, median

from csi2pc_model.dataset.sites import Site
from csi2pc_model.presets.fast.people import Person
from csi2pc_model.presets.fast.settings import FastSettings

CHANNEL_S = 8.0  # a change of the channel that lasts this long is no passer-by's shadow
UNCHANGED = 0.5  # of the limit; walking counts as evidence from when the channel leaves this
EVIDENCE_S = 15.0  # of walking, by which a changed room is judged
BENEFIT_S = 0.5  # of walking that counts as usual, so that a first odd moment decides nothing
MOVED_RADIO = 2.0  # of the limit; with three arrays, a smaller change is never held against the model
# The surprise, against the held-out data's, at which the movement does not fit this room. A changed channel alone
# makes detections noisier, and an echo that fits its place shows that they are right, so both raise it.
LOST_SURPRISE, FOR_EACH_MISMATCH, FOR_EACH_FIT = 1.15, 2.4, 2.0
KNOWN_FIT = 0.4  # against the held-out data's: the fingerprints still hold
WIDENING_S, WIDENING_SURPRISE = 3.0, 1.2  # from which ellipses grow
CROWD_S, CROWDED = 2.0, 0.8
CROWD_ERROR_M = 1.5
TOO_MANY = "more people move than the model can count"


class Trust:
    """A changed channel may be only moved furniture, so it is judged by the people who walk in it.

    Three arrays outlast such a change, and are doubted only when detections disagree with their tracks and the
    echo does not fit where those are. Other radios need the fingerprints, so they must show that those hold.
    """

    def __init__(self, site: Site, settings: FastSettings) -> None:
        self._settings = settings
        self._limits: list[float] = site.learned["mismatch_limits"].tolist()
        self._changes: list[deque[float]] = [deque(maxlen=settings.tokens_in(CHANNEL_S)) for _ in self._limits]
        self._change = self._mismatch = 0.0  # of the middle receiver: lasting and against its limit, and as it is now
        self.changed = False
        self._walked = 0  # tokens since the channel changed
        self._surprise, self._fit = 1.0, 0.0  # over those; the surprise is squared
        self._recent_surprise = 1.0
        self._crowded = 0.0

    def update(self, mismatches: Sequence[float], people: Sequence[Person], crowded: float) -> None:
        """Take each receiver's mismatch, and the people who are drawn."""
        tokens_in = self._settings.tokens_in
        walkers = [person for person in people if person.walks]
        self._follow_the_channels(mismatches, someone_stays=len(walkers) < len(people))
        if walkers:
            surprise = fmean([walker.surprise**2 for walker in walkers])
            self._recent_surprise += (surprise - self._recent_surprise) / tokens_in(WIDENING_S)
            self._walked += 1
            share = 1 / min(self._walked + tokens_in(BENEFIT_S), tokens_in(EVIDENCE_S))
            self._surprise += share * (surprise - self._surprise)
            self._fit += share * (fmean([walker.fit for walker in walkers]) - self._fit)
        self._crowded += (crowded - self._crowded) / tokens_in(CROWD_S)

    def _follow_the_channels(self, mismatches: Sequence[float], *, someone_stays: bool) -> None:
        self._mismatch = median(mismatches)
        changes = [mismatch / limit for mismatch, limit in zip(mismatches, self._limits, strict=True)]
        for lately, change in zip(self._changes, changes, strict=True):
            # Someone who stays may shadow a path for any length of time, so meanwhile the change can only fall.
            lately.append(min(change, lately[-1]) if someone_stays and lately else change)
        self._change = median(map(min, self._changes))
        if median(changes) < UNCHANGED:
            self.changed, self._walked, self._surprise, self._fit = False, 0, 1.0, 0.0
        elif self._change > 1:
            self.changed = True

    def judge_again(self) -> None:
        """The verdict so far stands only until the next moments of walking outweigh it."""
        self._walked = 0

    @property
    def novelty(self) -> float:
        """Above 1, the answers cannot be trusted."""
        allowed = LOST_SURPRISE + FOR_EACH_MISMATCH * self._mismatch + FOR_EACH_FIT * max(self._fit, -0.25)
        lost = math.sqrt(self._surprise) / allowed
        if not self._settings.by_doppler:
            return min(self._change, max(lost, KNOWN_FIT / max(self._fit, 1e-3)))
        return min(self._change / MOVED_RADIO, lost)

    @property
    def doubt(self) -> str:
        return TOO_MANY if self._crowded > CROWDED else ""

    def covariance(self, person: Person, outside_m: float) -> tuple[float, float, float]:
        """The xx, xy and yy of a person's place: the network's own, with what it does not know added."""
        scale = max(1.0, self._recent_surprise / WIDENING_SURPRISE**2)
        added = (self._crowded * CROWD_ERROR_M) ** 2 + outside_m**2
        return scale * person.cov_xx + added, scale * person.cov_xy, scale * person.cov_yy + added
