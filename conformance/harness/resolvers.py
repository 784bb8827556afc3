"""Which of LiteRT's kernel sets accept a model. Call this through an environment."""

import contextlib
import importlib

from harness.litert import _PACKAGE, _RESOLVERS


def that_load(model: bytes) -> set[str]:
    """Unlike `litert.load`, this lets no set stand in for another."""
    module, names = importlib.import_module(f"{_PACKAGE}.interpreter"), set()
    for name, resolver in _RESOLVERS.items():
        with contextlib.suppress(ValueError):
            module.Interpreter(model_content=model, experimental_op_resolver_type=module.OpResolverType[resolver])
            names.add(name)
    return names
