# docker compose -f docker/compose.yaml up --build --detach jetson     (or: cpu)
# Put SHORELINE_OPTIONS, and JETSON_BASE if JetPack is not 6, in docker/.env.
name: shorelinenet

x-boat: &boat
  command: shoreline-start
  environment:
    SHORELINE_OPTIONS: ${SHORELINE_OPTIONS:---camera /dev/video0 --preview 8080}
  working_dir: /data
  # shoreline-run also ends when its inference hangs, and counts on being started again.
  restart: unless-stopped
  stop_grace_period: 20s
  init: true
  network_mode: host
  # `devices` would refuse to start without the camera and lose it on a replug. These rules grant kinds of device.
  device_cgroup_rules:
    - c 81:* rw # cameras
    - c 166:* rw # /dev/ttyACM*
    - c 188:* rw # /dev/ttyUSB*
    - c 204:* rw # /dev/ttyAMA*
  volumes:
    - /dev:/dev
    - ./data:/data
    - engines:/cache
    # For a Jetson's CSI camera, add: - /tmp/argus_socket:/tmp/argus_socket
  logging:
    driver: local

services:
  jetson:
    <<: *boat
    profiles: [jetson]
    image: shorelinenet:jetson
    runtime: nvidia
    build:
      context: ..
      dockerfile: docker/Dockerfile.jetson
      args:
        BASE: ${JETSON_BASE:-nvcr.io/nvidia/l4t-jetpack:r36.4.0}
        JETPACK: ${JETPACK:-6}
  cpu:
    <<: *boat
    profiles: [cpu]
    image: shorelinenet:cpu
    build:
      context: ..
      dockerfile: docker/Dockerfile.cpu

volumes:
  engines:
