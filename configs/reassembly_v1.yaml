# The authors' challenge entry: four GLU blocks.
base: reassembly
model: {filters: [64, 128, 256, 512]}
