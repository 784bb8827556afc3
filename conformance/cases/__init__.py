"""One module for each family of kernels. Its `cases()` yields what `harness.builder` makes."""
