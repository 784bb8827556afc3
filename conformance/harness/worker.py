"""The child process of `Environment.call`: answers pickled calls until its input ends."""

import os
import pickle
import sys
import traceback


def serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever the libraries print must stay out of the answers.
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        function, args, kwargs = pickle.load(sys.stdin.buffer)
        try:
            answer = pickle.dumps((None, function(*args, **kwargs)))
        except Exception:
            answer = pickle.dumps((traceback.format_exc(), None))
        answers.write(answer)
        answers.flush()


if __name__ == "__main__":
    serve()
