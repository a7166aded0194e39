# The tests on the official ROS 2 packages, where those that need launch, rosbag2 and tf2 do not skip.
name: Full ROS 2

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        distro: [jazzy, kilted]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Build the image
        env:
          ROS_DISTRO: ${{ matrix.distro }}
          PIP_EXTRA_INDEX_URL: ${{ vars.TORCH_CPU_INDEX }}  # optional; without it torch brings CUDA
        run: docker build --build-arg ROS_DISTRO --build-arg PIP_EXTRA_INDEX_URL --tag csi2pc .
      - name: Check that no part of ROS is missing, since its tests would skip
        run: >
          docker run --rm csi2pc
          python -c "import launch_ros, message_filters, ros2bag, sensor_msgs_py, tf2_ros, tf_transformations"
      - name: Test
        run: >
          docker run --rm --shm-size 1g --workdir /ws/src/csi2pc csi2pc
          python -P -m pytest --ignore test/install
