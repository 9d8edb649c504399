# With --classes: only the events that fit one of the user's lists of AudioSet names.
base: audioset.yaml
decode: {threshold: 0.25, no_class_share: 0.6}
