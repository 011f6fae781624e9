"""The 8-bit floats, which libraries list in tables. They have names and limits, and no tensor has one."""

from ._core.types import dtype

# The largest value, the smallest normal one, and the gap above 1.
LIMITS = {
    "float8_e4m3fn": (448.0, 2.0**-6, 2.0**-3),
    "float8_e4m3fnuz": (240.0, 2.0**-7, 2.0**-3),
    "float8_e5m2": (57344.0, 2.0**-14, 2.0**-2),
    "float8_e5m2fnuz": (57344.0, 2.0**-15, 2.0**-3),
}
DTYPES = {name: dtype(name, 1, name.capitalize(), "") for name in LIMITS}
