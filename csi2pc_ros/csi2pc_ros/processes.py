"""Start the installed nodes as launch would, where there may be no launch: for the demo, tests and benchmarks."""

import json
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from ament_index_python import get_package_prefix, get_package_share_path


def node_command(executable: str, parameters: Mapping[str, object], ros_arguments: Sequence[str] = ()) -> list[str]:
    program = Path(get_package_prefix("csi2pc_ros"), "lib", "csi2pc_ros", executable)
    defaults = get_package_share_path("csi2pc_ros") / "config" / "csi2pc.yaml"
    command = [str(program), "--ros-args", "--params-file", str(defaults)]
    for name, value in parameters.items():
        # JSON is YAML, and keeps a path that looks like a number or a list a path.
        command += ["-p", f"{name}:={json.dumps(value, default=str, ensure_ascii=False)}"]
    return [*command, *ros_arguments]


@contextmanager
def running(command: Sequence[str], log: IO[bytes] | None = None) -> Iterator[subprocess.Popen[bytes]]:
    """A process that gets Ctrl-C at the end of the block."""
    with subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()
