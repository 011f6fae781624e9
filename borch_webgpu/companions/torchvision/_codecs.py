"""Image files to and from (channels, height, width) bytes.

The browser decodes everything to RGBA, so a file's header is read here to learn which channels it really has.
"""

import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch._bytes import memory_of, to_bytes
from torch._core.forwarding import runtime

MOST_PIXELS = 120_000_000
"""More than a phone's camera takes. Decoding needs about eleven bytes for each."""

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_COLOUR_TYPES = {"L": 0, "RGB": 2, "LA": 4, "RGBA": 6}
_PNG_PALETTE = 3
_JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_JPEG_EXIF, _JPEG_SCAN = 0xE1, 0xDA
_RGBA_CHANNELS = {"L": [0], "LA": [0, 3], "RGB": [0, 1, 2], "RGBA": [0, 1, 2, 3]}


@dataclass
class Header:
    mode: str
    width: int
    height: int
    exif: slice | None = None
    """The part of the file that may tell the browser to turn the picture."""
    stored_as: str | None = None
    """What the file holds, if that is not the 8-bit channels that decoding gives."""


def _png_chunks(data: bytes) -> Iterator[tuple[bytes, slice]]:
    start = len(_PNG_SIGNATURE)
    while start + 12 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, start)
        yield kind, slice(start, start + length + 12)
        start += length + 12


def _png_header(data: bytes) -> Header:
    width, height, depth, colour_type = struct.unpack_from(">IIBB", data, 16)
    chunks = dict(_png_chunks(data))
    if b"IEND" not in chunks:
        raise ValueError("it is damaged or incomplete")
    mode = next((mode for mode, code in _PNG_COLOUR_TYPES.items() if code == colour_type), "RGB")
    if b"tRNS" in chunks and not mode.endswith("A"):
        mode += "A"
    stored_as = (
        "indices into a palette" if colour_type == _PNG_PALETTE else "16-bit values" if depth > 8 else None
    )
    return Header(mode, width, height, chunks.get(b"eXIf"), stored_as)


def _jpeg_header(data: bytes) -> Header:
    start, exif, frame = 2, None, (0, 0, 0)
    while (marker := data[(start := data.index(0xFF, start)) + 1]) != _JPEG_SCAN:
        if marker in (0x00, 0xFF):
            start += 1
            continue
        end = start + 2 + struct.unpack_from(">H", data, start + 2)[0]
        if marker in _JPEG_FRAMES:
            frame = struct.unpack_from(">HHB", data, start + 5)
        elif marker == _JPEG_EXIF and data.startswith(b"Exif", start + 4):
            exif = exif or slice(start, end)
        start = end
    height, width, channels = frame
    return Header("L" if channels == 1 else "RGB", width, height, exif, "CMYK" if channels == 4 else None)


def _webp_header(data: bytes) -> Header:
    if data[12:16] == b"VP8X":
        width, height = (int.from_bytes(data[at : at + 3], "little") + 1 for at in (24, 27))
        has_alpha = data[20] & 0x10
    elif data[12:16] == b"VP8L":
        (bits,) = struct.unpack_from("<I", data, 21)
        width, height, has_alpha = (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1, bits >> 28 & 1
    else:
        width, height = (size & 0x3FFF for size in struct.unpack_from("<HH", data, 26))
        has_alpha = 0
    return Header("RGBA" if has_alpha else "RGB", width, height)


def read_header(data: bytes) -> Header:
    """Raises a ValueError whose message can follow the file's name."""
    try:
        if data.startswith(_PNG_SIGNATURE):
            return _png_header(data)
        if data.startswith(b"\xff\xd8"):
            return _jpeg_header(data)
        if data.startswith(b"RIFF") and data[8:12] == b"WEBP":
            return _webp_header(data)
        if data.startswith(b"GIF8"):
            return Header("RGB", *struct.unpack_from("<HH", data, 6))
        if data.startswith(b"BM"):
            return Header("RGB", *map(abs, struct.unpack_from("<ii", data, 18)))
    except (struct.error, IndexError, ValueError):
        raise ValueError("it is damaged or incomplete") from None
    if data[4:8] == b"ftyp":
        raise ValueError("it is a HEIC or AVIF file. Export it as JPEG")
    raise ValueError("it is not a JPEG, PNG, WebP, GIF or BMP file" if data else "it is empty")


def decode(data: bytes, *, upright: bool) -> torch.Tensor:
    """The file's pixels. With `upright`, they are turned as its EXIF data asks."""
    header = read_header(data)
    if header.width * header.height > MOST_PIXELS:
        raise ValueError(f"it has {header.width} x {header.height} pixels, and the limit is {MOST_PIXELS:,}")
    if header.exif and not upright:
        data = data[: header.exif.start] + data[header.exif.stop :]
    return runtime.decode_image(memory_of(data), _RGBA_CHANNELS[header.mode]).permute(2, 0, 1)


def encode_png(interleaved: bytes, mode: str, size: tuple[int, int], compression_level: int = 6) -> bytes:
    """Not left to the browser, which writes only RGBA and changes the colours of translucent pixels."""

    def chunk(kind: bytes, body: bytes) -> bytes:
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    row = size[0] * len(mode)
    rows = b"".join(b"\0" + interleaved[start : start + row] for start in range(0, len(interleaved), row))
    return (
        _PNG_SIGNATURE
        + chunk(b"IHDR", struct.pack(">IIBBBBB", *size, 8, _PNG_COLOUR_TYPES[mode], 0, 0, 0))
        + chunk(b"IDAT", zlib.compress(rows, compression_level))
        + chunk(b"IEND", b"")
    )


def encode_lossy(pixels: torch.Tensor, kind: str, quality: int) -> bytes:
    """A `jpeg` or `webp` file."""
    if not 1 <= quality <= 100:
        raise ValueError("Image quality should be a positive number between 1 and 100")
    return to_bytes(runtime.encode_image(pixels, f"image/{kind}", quality / 100))
