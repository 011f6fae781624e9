"""Makes Python's checks of its stack see the browser's.

WebAssembly has two stacks. CPython measures the one in linear memory, which some of its recursive functions do not
use at all, while the browser's own overflows first and kills the interpreter. So each function that checks the stack
is wrapped in one that takes from the first about what a call takes from the second. `worker/stack.ts`
sets the limit.
"""

from .wasm import (
    CALL,
    END,
    GLOBAL_GET,
    GLOBAL_SET,
    I32,
    I32_CONST,
    I32_SUB,
    LOCAL_GET,
    LOCAL_TEE,
    Module,
    encoded,
    joined,
)

# Bytes for one call and the unchecked frames up to the next. They are multiples of 16, as the stack is aligned so.
USUAL_PADDING = 256
PADDING = {"_PyEval_EvalFrameDefault": 512, "_Py_Dealloc": 384}
CHECKS = ("_Py_CheckRecursiveCall", "Py_EnterRecursiveCall")
# A caller of so few bytes is a copy of the inline check, which the compiler has made a function.
LONGEST_CHECK = 100


def callers(bodies: list[bytes], functions: set[int]) -> list[int]:
    """The bytes of a call may also turn up inside another instruction, and a needless wrapper does no harm."""
    calls = [CALL + encoded(index) for index in functions]
    return [at for at, body in enumerate(bodies) if any(call in body for call in calls)]


def wrapper(module: Module, at: int, padding: int) -> bytes:
    """The body of a function that calls the one `at` that place, with the stack pointer lowered."""
    pointer, saved = encoded(module.exports["__stack_pointer"]), encoded(module.parameter_count(at))
    return b"".join(
        [
            joined([encoded(1) + I32]),
            GLOBAL_GET + pointer + LOCAL_TEE + saved,
            I32_CONST + encoded(padding, signed=True) + I32_SUB + GLOBAL_SET + pointer,
            module.call_with_own_arguments(at),
            LOCAL_GET + saved + GLOBAL_SET + pointer + END,
        ]
    )


def pad_stack(module: Module) -> None:
    """A wrapper takes its function's index and the function moves to the end, so no instruction has to change."""
    first, exports, bodies = module.first, module.exports, module.bodies
    checks = {exports[name] for name in CHECKS}
    checks |= {first + at for at in callers(bodies, checks) if len(bodies[at]) <= LONGEST_CHECK}
    paddings = {at: USUAL_PADDING for at in callers(bodies, checks) if first + at not in checks}
    paddings |= {exports[name] - first: padding for name, padding in PADDING.items()}
    for at, padding in paddings.items():
        bodies.append(bodies[at])
        module.types.append(module.types[at])
        bodies[at] = wrapper(module, len(bodies) - 1, padding)
