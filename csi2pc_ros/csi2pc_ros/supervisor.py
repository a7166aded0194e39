"""Decides what happens when one of a launch file's nodes exits.

It never shuts the launch down, which may be a whole robot's. It stops only the processes that it was given, and a
launch that has no others then ends by itself.
"""

import time

from launch import Action, LaunchContext
from launch.actions import EmitEvent, RegisterEventHandler
from launch.event_handlers import OnProcessExit, OnShutdown
from launch.events import Shutdown
from launch.events.process import ProcessExited, ShutdownProcess
from launch.logging import get_logger
from launch_ros.actions import Node

RESTART_DELAY_S = 1.0
CANNOT_RUN = 1  # the exit status of a node that has said why it cannot start or go on
SHORT_RUN_S = 60.0
MOST_SHORT_RUNS = 5  # in a row


class Supervisor:
    """launch itself restarts a node that has `respawn` set, unless the node is told to shut down first."""

    def __init__(self) -> None:
        self._processes: list[Node] = []
        self._handlers = [RegisterEventHandler(OnShutdown(on_shutdown=self._on_shutdown))]
        self._stopping = False
        self._failure = ""

    def accompany(self, process: Node) -> None:
        """Stop a process with the nodes, but ignore its own exit."""
        self._processes.append(process)

    def supervise(self, node: Node, *, finishes: bool, restarts: bool) -> None:
        runs = _ShortRuns()

        def on_exit(event: ProcessExited, context: LaunchContext) -> Action | None:
            if context.is_shutdown or self._stopping:
                return None
            if finishes and event.returncode == 0:
                return self._stop_all()
            if event.returncode == CANNOT_RUN or not restarts:
                self._fail(f"{event.process_name} stopped; its last message says why")
                return self._stop_all()
            if runs.count_exit() >= MOST_SHORT_RUNS:
                self._fail(f"{event.process_name} died {MOST_SHORT_RUNS} times in a row soon after starting")
                return self._stop_all()
            get_logger("csi2pc").warning(f"{event.process_name} died, and is started again")
            return None

        self._processes.append(node)
        self._handlers.append(RegisterEventHandler(OnProcessExit(target_action=node, on_exit=on_exit)))

    def actions(self) -> list[Action]:
        return [*self._handlers, *self._processes]

    def refuse(self, reason: str) -> list[Action]:
        """The actions of a launch file that starts nothing."""
        self._fail(reason)
        return [*self._handlers]

    def _fail(self, reason: str) -> None:
        self._failure = reason
        get_logger("csi2pc").error(reason)

    def _stop_all(self) -> Action:
        self._stopping = True
        return EmitEvent(event=ShutdownProcess(process_matcher=lambda process: process in self._processes))

    def _on_shutdown(self, event: Shutdown, _context: LaunchContext) -> None:
        """An exception is the only way to make launch exit non-zero. Once it is idle, that can stop nothing."""
        if self._failure and event.reason == "idle":
            raise RuntimeError(self._failure)


class _ShortRuns:
    def __init__(self) -> None:
        self._count = 0
        self._started_at = time.monotonic()

    def count_exit(self) -> int:
        """How many runs in a row have been short, with the one that has just ended."""
        now = time.monotonic()
        self._count = self._count + 1 if now - self._started_at < SHORT_RUN_S else 0
        self._started_at = now
        return self._count
