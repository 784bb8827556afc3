version: 1
scheme: weight-only
weight_bits: 4
block_size: 32
target: litert
input_type: float32
output_type: float32
input_ranges: {image: [0, 1]}
output_ranges: {scores: [-8, 8]}
fold_mean: [127.5]
fold_std: [127.5]
full_integer: true
split_outputs: true
no_save_restore: true
ranges: mse
methods: [simplify, equalize]
equalization: 0.5
rules:
  - op: CONV_2D
    name: block*
    from: stem
    through: head
    ids: [3, 4]
    precision: int16
    weight_bits: 8
    granularity: tensor
    ranges: percentile
    reason: it is sensitive
