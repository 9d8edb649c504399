"""The presets, installed as `seld_tf.presets`: one YAML file per system."""
