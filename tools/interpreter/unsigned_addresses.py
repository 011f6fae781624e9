"""Makes Pyodide's JavaScript take addresses as unsigned.

WebAssembly hands over an address from 2 GB on as a negative number. A typed array counts that from its end, or has
nothing there, so text and bytes would cross as other memory or as zeros, with no error.
"""

import re

# Each function that slices the memory, and which of its parameters is the address.
SLICERS = {
    "_python2js_ascii": 0,
    "array_to_js": 0,
    "python2js_buffer_1d_contiguous": 0,
    "JsvBuffer_assignToPtr": 1,
    "JsvBuffer_assignFromPtr": 1,
}
# How libffi, beneath ctypes, turns an address into an index: `HEAPU32[(cif>>2)+1>>>0]`.
SIGNED_SHIFT = re.compile(r"(?<!>)>>(?=[123]\)\+[\w*]+>>>0\])")


def with_unsigned_addresses(script: str) -> str:
    for name, position in SLICERS.items():
        heads = list(re.finditer(rf"(?:function {name}|\.{name}=function)\(([\w,]+)\)\{{", script))
        if len(heads) != 1:
            raise ValueError(f"this Pyodide defines {name} {len(heads)} times, and once was expected")
        address, body = heads[0][1].split(",")[position], heads[0].end()
        script = f"{script[:body]}{address}>>>=0;{script[body:]}"
    return SIGNED_SHIFT.sub(">>>", script)
