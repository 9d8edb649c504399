# YAMNet with a new last layer, which `teach` fits to clips, and `train --data` to labelled scenes.
base: audioset.yaml
decode: {threshold: 0.2, no_class_share: 0.55}
