# The locator's events, each with the AudioSet name that YAMNet gives it most.
decode:
  threshold: 0.02
  no_class_share: 1
  presence: 0.75
  release: 0.5
  gap_seconds: 0.24
  shortest_seconds: 0.16
  merge_degrees: 18
  settle_seconds: 2
  jump_degrees: 24
  follow_seconds: 0.64
  smooth_seconds: 0.48
