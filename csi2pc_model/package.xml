<?xml version="1.0"?>
<package format="3">
  <name>csi2pc_model</name>
  <version>0.1.0</version>
  <description>Reads, simulates and learns from WiFi CSI to predict 3D point clouds. Imports no ROS.</description>
  <maintainer email="maintainers@csi2pc.invalid">The csi2pc maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-pydantic</exec_depend>
  <exec_depend>python3-serial</exec_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
