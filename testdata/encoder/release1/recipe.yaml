version: 1
methods: [simplify, tight-ranges, equalize, correct-bias, refit, compensate-rounding]
equalization: 1
rules:
  - ids: [4, 5, 8, 10, 12, 26, 36, 39, 40, 47, 48, 57]
    precision: int16
    reason: widened for the budget
