from glob import glob

from setuptools import setup

NODES = ["csi_driver", "model", "comparison", "recorder", "trainer"]

setup(
    name="csi2pc_ros",
    version="0.3.0",
    description="Nodes and launch files that turn WiFi CSI into PointCloud2",
    license="Apache-2.0",
    packages=["csi2pc_ros"],
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/csi2pc_ros"]),
        ("share/csi2pc_ros", ["package.xml"]),
        ("share/csi2pc_ros/config", glob("config/*.yaml")),
        ("share/csi2pc_ros/launch", glob("launch/*.launch.py")),
        ("share/csi2pc_ros/rviz", glob("rviz/*.rviz")),
    ],
    extras_require={"test": ["pytest"]},
    entry_points={"console_scripts": [f"{node} = csi2pc_ros.start:{node}" for node in NODES]},
)
