"""Measures qtool beside LiteRT, TensorFlow and AI Edge Quantizer. docs/performance.md gives the method."""
