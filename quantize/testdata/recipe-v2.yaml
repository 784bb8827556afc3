version: 2
methods: [simplify, tight-ranges, equalize, correct-bias, refit, compensate-rounding]
equalization: 1
decisions: {equalize: [4, 23], fuse-norms: [15, 21]}
