<?xml version="1.0"?>
<package format="3">
  <name>csi2pc_model</name>
  <version>0.3.0</version>
  <description>Reads, simulates and learns from WiFi CSI to predict 3D point clouds. Imports no ROS.</description>
  <maintainer email="maintainers@csi2pc.invalid">The csi2pc maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- What rosdep can get from apt. torch, open3d, onnx, rosbags and the rest have no key or a system-wide pip one,
       so they come from requirements.txt, which also sets the versions. See docs/install.md. -->
  <exec_depend>python3-jinja2</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-platformdirs</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-rich</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-serial</exec_depend>
  <exec_depend>python3-typer</exec_depend>
  <exec_depend>python3-yaml</exec_depend>

  <!-- open3d's wheel links these. -->
  <exec_depend>libgomp1</exec_depend>
  <exec_depend>libusb-1.0</exec_depend>
  <exec_depend>opengl</exec_depend>

  <test_depend>python3-hypothesis</test_depend>
  <test_depend>python3-pytest</test_depend>
  <test_depend>python3-selenium</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
