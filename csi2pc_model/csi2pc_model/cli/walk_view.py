"""The guided walk on a terminal: keys go to the guide, and its cues to the screen."""

import math
import sys

from csi2pc_model.cli.keys import Key
from csi2pc_model.cli.live_view import StatusLine
from csi2pc_model.cli.terminal import show
from csi2pc_model.live.guide import Cue, Guide
from csi2pc_model.truth.presses import STEP_NS, Stretch, walked

KEYS = "Press Space, Enter or a clicker's forward button on arrival. Back or u undoes, s skips a blocked way, q ends."
HOW = "Walk in a straight line at your own pace, and press as your body comes over the mark."


class WalkView:
    def __init__(self, guide: Guide, status: StatusLine) -> None:
        self.guide = guide
        self._status = status
        self._shown: Cue | None = None
        self._tell(HOW, KEYS)

    def on_key(self, key: Key) -> None:
        guide = self.guide
        if key.meaning == "arrived":
            if not guide.press(key.stamp_ns):
                self._tell("Not yet: that press is ignored.")
            elif guide.last_was_too_quick:
                self._tell("That was quicker than anyone walks. If it was a slip, undo it.")
        elif key.meaning == "undo":
            self._tell("Undone." if guide.undo() else "There is no press to undo.")
        elif key.meaning == "skip":
            self._tell("That way will not be asked for again." if guide.skip() else "There is no way to skip.")
        else:
            self._tell(KEYS)
        self.show_cue(key.stamp_ns)

    def show_cue(self, now_ns: int) -> None:
        """Show the cue if it is new. The bell rings when one comes with no key pressed."""
        before = self.guide.cue
        self.guide.advance(now_ns)
        cue = self.guide.cue
        if cue == self._shown:
            return
        self._shown = cue
        if cue != before and cue.action == "walk" and sys.stdout.isatty():
            print("\a", end="")
        self._tell(self._words(cue, math.ceil((cue.until_ns - now_ns) / 1e9)))

    def _words(self, cue: Cue, left_s: int) -> str:
        if cue.action == "walk":
            return f"Walk to {cue.mark}    (then {cue.then or 'stand still'})"
        if cue.action == "stand":
            return f"Stand still on {cue.mark} until the bell, in {left_s} s"
        if cue.action == "leave":
            back_s = left_s + math.ceil(self.guide.empty_s)
            return f"Leave the room within {left_s} s, and shut the door. Come back after {back_s} s or more"
        return f"Stay out for {left_s} s"

    def _tell(self, *lines: str) -> None:
        self._status.clear()
        show(*lines)
        sys.stdout.flush()

    def summary(self) -> str:
        guide = self.guide
        walked_s, empty_s = _seconds(walked(guide.presses)), _seconds(guide.empty_stretches())
        text = f"truth: {len(guide.presses)} presses give {walked_s:.0f} s of a person, and {empty_s:.0f} s of nobody"
        if not walked_s:
            return f"{text}, so it can teach no places"
        if guide.empty_s and empty_s < 1:
            return f"{text}; a model learns the empty room only if the walker leaves it, and nothing else moves"
        return text


def _seconds(stretches: list[Stretch]) -> float:
    return sum(len(stretch.stamps) for stretch in stretches) * STEP_NS / 1e9
