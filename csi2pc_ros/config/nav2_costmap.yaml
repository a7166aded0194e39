# People seen by WiFi, as a layer of Nav2's costmaps. Merge this into your Nav2 parameters, with each list of plugins
# being your own plus people_layer, before the inflation layer. The model node must publish in map; see docs/ros.md.
#
# Nav2's parser takes no YAML anchors, so the layer is written out twice.

local_costmap:
  local_costmap:
    ros__parameters:
      plugins: ["voxel_layer", "people_layer", "inflation_layer"]
      # A layer of its own, so that clearing it leaves what your LiDAR has seen.
      people_layer:
        plugin: "nav2_costmap_2d::ObstacleLayer"
        # Cleared cells must not turn unknown space into free space.
        combination_method: 2
        max_obstacle_height: 2.5
        observation_sources: people clearing
        people:
          topic: /csi2pc/people_points
          data_type: PointCloud2
          marking: true
          clearing: false
          # Nav2 ignores a source whose origin is outside the costmap, so ranges are measured from the robot.
          sensor_frame: base_link
          obstacle_max_range: 10.0
          min_obstacle_height: 0.0
          max_obstacle_height: 2.5
          # Seconds. After this a cloud expires, so a model node that is killed leaves nobody behind.
          observation_persistence: 0.5
        # Nav2 clears only along rays to points, and nobody is no points. So before the people are marked, the rays to
        # a far ring wipe the layer.
        clearing:
          topic: /csi2pc/clearing_points
          data_type: PointCloud2
          marking: false
          clearing: true
          sensor_frame: base_link
          raytrace_max_range: 14.0
          # The ring is a kilometre away, where a slight tilt is many metres.
          min_obstacle_height: -1000.0
          max_obstacle_height: 1000.0

global_costmap:
  global_costmap:
    ros__parameters:
      plugins: ["static_layer", "obstacle_layer", "people_layer", "inflation_layer"]
      people_layer:
        plugin: "nav2_costmap_2d::ObstacleLayer"
        combination_method: 2
        max_obstacle_height: 2.5
        observation_sources: people clearing
        people:
          topic: /csi2pc/people_points
          data_type: PointCloud2
          marking: true
          clearing: false
          sensor_frame: base_link
          obstacle_max_range: 10.0
          min_obstacle_height: 0.0
          max_obstacle_height: 2.5
          observation_persistence: 0.5
        clearing:
          topic: /csi2pc/clearing_points
          data_type: PointCloud2
          marking: false
          clearing: true
          sensor_frame: base_link
          raytrace_max_range: 14.0
          min_obstacle_height: -1000.0
          max_obstacle_height: 1000.0
