"""What the launch files share: their common arguments, the check of what was given, and our nodes as actions.

`ros2 launch` runs under the system's Python, not the venv's, so this and they import only what ROS itself needs.
"""

import difflib
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

import yaml
from ament_index_python import get_package_share_path
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.logging import get_logger
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from csi2pc_ros.supervisor import RESTART_DELAY_S, Supervisor

SHARE = get_package_share_path("csi2pc_ros")
CONFIG = SHARE / "config" / "csi2pc.yaml"
# Settings that launch and launch_ros keep among a launch file's arguments.
BUILT_IN_ARGUMENTS = (
    "emulate_tty",
    "launch-prefix",
    "launch-prefix-filter",
    "ros_namespace",
    "sigkill_timeout",
    "sigterm_timeout",
)


def texts(**descriptions: str) -> list[DeclareLaunchArgument]:
    """Arguments that are empty by default."""
    return [DeclareLaunchArgument(name, default_value="", description=text) for name, text in descriptions.items()]


def switch(name: str, default: bool, description: str) -> DeclareLaunchArgument:
    choices = ["true", "false", "True", "False"]
    return DeclareLaunchArgument(name, default_value=str(default).lower(), choices=choices, description=description)


class Launch:
    """One run of a launch file: the arguments that it was given, and the processes that it adds."""

    def __init__(self, given: Mapping[str, str], supervisor: Supervisor) -> None:
        self.given = given
        self._supervisor = supervisor

    def is_on(self, name: str) -> bool:
        return self.given[name].lower() == "true"

    def parameter(self, node: str, name: str) -> str:
        """The argument of this name or, if there is none, what the file of config:= has under /**/NODE."""
        if self.given.get(name):
            return self.given[name]
        value = _read_parameters(Path(self.given["config"])).get(f"/**/{node}", {}).get(name, "")
        return " ".join(map(str, value)) if isinstance(value, list) else str(value)

    def refuse_several(self, *names: str) -> None:
        """Only one of these arguments may be given."""
        given = [f"{name}:=" for name in names if self.given[name]]
        if len(given) > 1:
            raise ValueError(f"give {given[0]} or {given[1]}, not both")

    def add_node(
        self,
        executable: str,
        topics: Mapping[str, str],
        parameters: Mapping[str, str | int],
        *,
        finishes: bool = False,
        restarts: bool = True,
    ) -> None:
        """Add one of our nodes. If it `finishes`, as a recorder does, the others are stopped when it has.

        Parameters and remappings that are empty or off are left out. Text stays text, whatever YAML would make of it.
        """
        typed = {name: ParameterValue(value, value_type=type(value)) for name, value in parameters.items() if value}
        node = Node(
            package="csi2pc_ros",
            executable=executable,
            namespace=self.given["namespace"],
            parameters=[self.given["config"], typed | {"use_sim_time": self.is_on("use_sim_time")}],
            remappings=[(name, topic) for name, topic in topics.items() if topic],
            output="screen",
            respawn=restarts,
            respawn_delay=RESTART_DELAY_S,
        )
        self._supervisor.supervise(node, finishes=finishes, restarts=restarts)

    def add_viewer(self, viewer: Node) -> None:
        """Add a window, which the user may close without ending anything."""
        self._supervisor.accompany(viewer)


def launch_description(
    file: str, arguments: list[DeclareLaunchArgument], add_nodes: Callable[[Launch], None]
) -> LaunchDescription:
    """The description of the launch file `file`. `add_nodes` raises ValueError for arguments that it cannot use."""
    declared = [
        *arguments,
        DeclareLaunchArgument("config", default_value=str(CONFIG), description="The parameters of every node"),
        *texts(namespace="The namespace of every node and topic"),
        switch("use_sim_time", False, "Take time from /clock"),
    ]

    def start(context: LaunchContext) -> list[Action]:
        supervisor = Supervisor()
        given = context.launch_configurations
        try:
            _check_names(Path(file), [argument.name for argument in declared], context)
            if not Path(given["config"]).is_file():
                raise ValueError(f"{given['config']}: is no parameter file")
            add_nodes(Launch(given, supervisor))
        except ValueError as error:
            return supervisor.refuse(str(error))
        return supervisor.actions()

    return LaunchDescription([*declared, OpaqueFunction(function=start)])


def _check_names(file: Path, declared: list[str], context: LaunchContext) -> None:
    """Refuse an argument that the file does not take.

    A file that is included also sees all the arguments of the file that includes it. There a name can only be
    suspected, if it is like one of ours, and gets a warning.
    """
    on_its_own = _is_run_on_its_own(file)
    names = [word.partition(":=")[0] for word in context.argv] if on_its_own else context.launch_configurations
    parameters = {name for values in _read_parameters(CONFIG).values() for name in values}
    for name in names:
        if name in declared or name in BUILT_IN_ARGUMENTS:
            continue
        meant = difflib.get_close_matches(name, declared, n=1, cutoff=0.8)
        if meant:
            advice = f"did you mean {meant[0]}:=?"
        else:
            advice = f"it takes {', '.join(declared)}, and the nodes' other parameters go in the file of config:="
        message = f"{file.name} takes no argument {name}:=; {advice}"
        if on_its_own:
            raise ValueError(message)
        if meant or name in parameters:
            get_logger("csi2pc").warning(message)


def _is_run_on_its_own(file: Path) -> bool:
    """Whether the command line names this launch file, with our package or by its path."""
    if "csi2pc_ros" in sys.argv and file.name in sys.argv:
        return True
    paths = [Path(word) for word in sys.argv if word.endswith(file.name) and ":=" not in word]
    return any(path.resolve() == file.resolve() for path in paths)


def _read_parameters(file: Path) -> dict[str, dict[str, object]]:
    """The parameters under each node's heading. Text stays text, whatever YAML would make of it."""
    try:
        sections = yaml.load(file.read_bytes(), yaml.BaseLoader)
        return {heading: dict(part.get("ros__parameters", {})) for heading, part in sections.items()}
    except (OSError, yaml.YAMLError, AttributeError, TypeError) as error:
        raise ValueError(f"{file}: is no parameter file; {' '.join(str(error).split())}") from None
