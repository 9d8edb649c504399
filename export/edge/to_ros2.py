"""Publishes the lines of `seld-tf stream` in ROS 2: each as text on seld/events, and each sounding
source's unit vector on seld/direction. The axes are those of ROS: x forward, y left, z up.

    seld-tf stream --array respeaker_usb --device respeaker | python3 to_ros2.py
"""

import json
import math
import sys

import rclpy
from geometry_msgs.msg import Vector3Stamped
from std_msgs.msg import String

rclpy.init()
node = rclpy.create_node("seld")
events = node.create_publisher(String, "seld/events", 100)
directions = node.create_publisher(Vector3Stamped, "seld/direction", 100)
for line in sys.stdin:
    events.publish(String(data=line.strip()))
    update = json.loads(line)
    if update["kind"] in ("onset", "direction"):
        azimuth, elevation = math.radians(update["azimuth"]), math.radians(update["elevation"])
        message = Vector3Stamped()
        message.header.frame_id = "microphones"
        message.header.stamp = node.get_clock().now().to_msg()
        message.vector.x = math.cos(elevation) * math.cos(azimuth)
        message.vector.y = math.cos(elevation) * math.sin(azimuth)
        message.vector.z = math.sin(elevation)
        directions.publish(message)
rclpy.shutdown()
