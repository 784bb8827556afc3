"""What the conformance tests share: environments, runtimes, models and one-op cases."""
