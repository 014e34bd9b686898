# Nav2 settings for ShorelineNet's scan, at a boat's ranges. Merge them into your own nav2_params.yaml.
# They are for a boat about 2 m long that goes 2 m/s, with the scan in base_link.

collision_monitor:
  ros__parameters:
    base_frame_id: base_link
    odom_frame_id: odom
    # No scan is published while the camera is blind, and this timeout then stops the boat. Never set it to 0.
    # It counts from the exposure, so it must outlast two frames of a slow computer.
    source_timeout: 1.0
    polygons: [Stop, Slow]
    Stop:
      type: polygon
      points: "[[4.0, 2.0], [4.0, -2.0], [0.0, -2.0], [0.0, 2.0]]"
      action_type: stop
      min_points: 2  # a small buoy fills only a few beams
      enabled: true
    Slow:
      type: polygon
      points: "[[10.0, 3.0], [10.0, -3.0], [0.0, -3.0], [0.0, 3.0]]"
      action_type: slowdown
      slowdown_ratio: 0.4
      min_points: 1
      enabled: true
    observation_sources: [shoreline]
    shoreline:
      type: scan
      topic: shoreline/scan
      enabled: true

local_costmap:
  local_costmap:
    ros__parameters:
      rolling_window: true
      width: 50
      height: 50
      resolution: 0.25
      robot_radius: 1.0
      plugins: [obstacle_layer, inflation_layer]
      obstacle_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        observation_sources: shoreline
        shoreline:
          topic: /shoreline/scan
          data_type: LaserScan
          marking: true
          clearing: true
          inf_is_valid: true  # without it, open water never clears what was marked
          # Nav2 turns a clear beam into a return at the scan's range_max. Keep this below that, or it is marked.
          obstacle_max_range: 20.0
          raytrace_max_range: 25.0
          min_obstacle_height: -2.0  # a rocking boat tilts the scan
          max_obstacle_height: 4.0
          expected_update_rate: 1.0  # seconds; the controller waits while the scan is older
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 4.0
        cost_scaling_factor: 0.7

global_costmap:
  global_costmap:
    ros__parameters:
      rolling_window: true
      width: 300
      height: 300
      resolution: 0.5
      robot_radius: 1.0
      track_unknown_space: false
      plugins: [obstacle_layer, inflation_layer]
      obstacle_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        observation_sources: shoreline
        shoreline:
          topic: /shoreline/scan
          data_type: LaserScan
          marking: true
          clearing: true
          inf_is_valid: true
          obstacle_max_range: 20.0
          raytrace_max_range: 25.0
          min_obstacle_height: -2.0
          max_obstacle_height: 4.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 4.0
        cost_scaling_factor: 0.7
