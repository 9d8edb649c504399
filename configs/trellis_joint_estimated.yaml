base: trellis_joint
stages:
  joint: {mask: estimate}
