"""Packets from all of a rig's radios as they run."""

import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from operator import attrgetter
from queue import SimpleQueue

from csi2pc_model.csi.packet import Packet
from csi2pc_model.errors import InputError
from csi2pc_model.radios.links import is_live
from csi2pc_model.radios.live import SILENT_S, LiveSource
from csi2pc_model.radios.options import AUTOMATIC, Options, advised_option
from csi2pc_model.radios.rig import Rig, as_receiver

POLL_S = 0.1


class LiveRig:
    """Each radio has a thread of its own, so that neither a dead link nor a slow disk delays another's stamps."""

    ended = False  # as in LiveSource; a rig's radios are always tried again

    def __init__(self, rig: Rig, defaults: Options = AUTOMATIC) -> None:
        """`defaults` settle what the rig file leaves open."""
        for name, receiver in rig.receivers.items():
            if not is_live(receiver.source):
                advice = "give a serial port or a link; other commands read a rig of capture files as it is"
                raise InputError(rig.path, f"the source of {name}, {receiver.source}, is no live radio; {advice}")
        self._sources = {
            name: LiveSource(each.source, each.options.over(defaults)) for name, each in rig.receivers.items()
        }
        self._rig = rig
        self._packets: SimpleQueue[Packet] = SimpleQueue()
        self._running = True
        self._threads = ThreadPoolExecutor(len(self._sources))
        self._readers = [self._threads.submit(self._listen, name) for name in self._sources]

    @property
    def format(self) -> str:
        return ", ".join(sorted({source.format for source in self._sources.values() if source.format}))

    @property
    def skipped(self) -> Counter[str]:
        counts = Counter[str]()
        for name, source in self._sources.items():
            counts.update({f"{name}: {reason}": count for reason, count in dict(source.skipped).items()})
        return counts

    @property
    def status(self) -> str:
        return "; ".join(f"{name}: {why}" for name, why in self.silent().items())

    def silent(self) -> dict[str, str]:
        """The receivers that give no packets now, each with the reason."""
        reasons = {}
        for name, source in self._sources.items():
            if time.monotonic() - source.packets_at >= SILENT_S:
                status = source.status
                option = advised_option(status)
                reasons[name] = f"{status} with `{option}:` in the rig file" if option else status
        return reasons

    def read(self, timeout_s: float) -> list[Packet]:
        """The packets of the next `timeout_s` and any that were waiting, in order of time."""
        time.sleep(timeout_s)
        for reader in self._readers:
            if reader.done():
                reader.result()  # raises what ended it
        packets = [self._packets.get() for _ in range(self._packets.qsize())]
        return sorted(packets, key=attrgetter("stamp_ns"))

    def close(self) -> None:
        self._running = False
        self._threads.shutdown()
        for source in self._sources.values():
            source.close()

    def _listen(self, name: str) -> None:
        for packet in as_receiver(name, self._arriving(self._sources[name]), self._rig.receivers[name].source):
            self._packets.put(packet)

    def _arriving(self, source: LiveSource) -> Iterator[Packet]:
        while self._running:
            yield from source.read(POLL_S)
