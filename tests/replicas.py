"""Trains on two logical devices, which must be set up before TensorFlow's first operation.

Usage: replicas.py RECORDS OUT CONFIG OVERRIDE...
"""

import sys

import tensorflow as tf

from seld_tf.config import load_config
from seld_tf.training.trainer import train

if __name__ == "__main__":
    records, out, name, *overrides = sys.argv[1:]
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
    train(load_config(name, overrides), records, out, strategy=strategy)
