"""Makes Chromium optimise CPython's evaluation loop once, and not ten times.

V8 bets on the targets of a function's indirect calls. When it loses a bet it drops the optimised code, runs slow code
again, and compiles anew, until it has lost ten. The loop calls whatever a program does, so it loses them all, and each
compilation takes a core about 0.2 s. In a function with an exception handler, V8 gives each call a fallback instead.
"""

from .wasm import CATCH_ALL, END, I32_CONST, IF, NO_RESULT, TRY, UNREACHABLE, Module, Reader, encoded

LOOP = "_PyEval_EvalFrameDefault"


def start_of_code(body: bytes) -> int:
    reader = Reader(body)
    for _ in range(reader.number()):
        _count, _type = reader.number(), reader.number()
    return reader.at


def optimize_loop_once(module: Module) -> None:
    """A handler counts only if it has a call to guard, so it gets one that is never made."""
    at = module.exports[LOOP] - module.first
    never = I32_CONST + encoded(0) + IF + NO_RESULT + module.call_with_own_arguments(at) + UNREACHABLE + END
    body = module.bodies[at]
    start = start_of_code(body)
    module.bodies[at] = body[:start] + TRY + NO_RESULT + never + CATCH_ALL + END + body[start:]
