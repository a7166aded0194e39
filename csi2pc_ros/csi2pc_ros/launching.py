"""What the launch files share.

`ros2 launch` runs under the system's Python, not the venv's, so this and they import only ROS and the standard library.
"""

from pathlib import Path

from ament_index_python import get_package_share_path
from launch import LaunchContext
from launch.actions import DeclareLaunchArgument, Shutdown
from launch.events.process import ProcessExited
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

SHARE = get_package_share_path("csi2pc_ros")
SWITCH = ["true", "false", "True", "False"]


def arguments(**descriptions: str) -> list[DeclareLaunchArgument]:
    """Arguments that are empty by default, and then those of every launch file."""
    config = str(SHARE / "config" / "csi2pc.yaml")
    return [
        *(DeclareLaunchArgument(name, default_value="", description=text) for name, text in descriptions.items()),
        DeclareLaunchArgument("config", default_value=config, description="The parameters of every node"),
        DeclareLaunchArgument("namespace", default_value="", description="The namespace of every node and topic"),
        DeclareLaunchArgument(
            "use_sim_time", default_value="false", choices=SWITCH, description="Take time from /clock"
        ),
    ]


def end_on_failure(event: ProcessExited, context: LaunchContext) -> None:
    if event.returncode and not context.is_shutdown:
        raise RuntimeError(f"{event.process_name} stopped; its last message says why")


def end_with_it(event: ProcessExited, context: LaunchContext) -> Shutdown | None:
    end_on_failure(event, context)
    return None if context.is_shutdown else Shutdown(reason=f"{event.process_name} has finished")


def node(
    context: LaunchContext, executable: str, topics: dict[str, str], *, last: bool = False, **parameters: str | int
) -> Node:
    """One of our nodes. Its failure ends the launch, and if it is the `last` so does its success.

    Parameters and remappings that are empty or off are left out. Text stays text, whatever YAML would make of it.
    """
    given = context.launch_configurations
    if not Path(given["config"]).is_file():
        raise ValueError(f"{given['config']}: is no parameter file")
    typed = {name: ParameterValue(value, value_type=type(value)) for name, value in parameters.items() if value}
    return Node(
        package="csi2pc_ros",
        executable=executable,
        namespace=given["namespace"],
        parameters=[given["config"], typed | {"use_sim_time": given["use_sim_time"].lower() == "true"}],
        remappings=[(name, topic) for name, topic in topics.items() if topic],
        output="screen",
        on_exit=end_with_it if last else end_on_failure,
    )
