"""Measures qtool beside LiteRT, TensorFlow and LiteRT Quantizer. docs/performance.md gives the method."""
