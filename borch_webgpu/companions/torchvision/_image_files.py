"""Opens image files with Pillow, within a limit on their size, and says why when that fails."""

import contextlib
import io
import struct
from collections.abc import Iterator

from . import _pil

MOST_PIXELS = 120_000_000
"""More than a phone's camera takes. Loading needs eight bytes for each."""

TOO_LARGE = f"it has more than the limit of {MOST_PIXELS:,} pixels"
DAMAGED = "it is damaged or incomplete"
HEIC = "it is a HEIC or AVIF file. Export it as JPEG"
TIFF = "it is a compressed TIFF or a raw file. Export it as PNG"
NO_IMAGE = "it is not a JPEG, PNG, WebP, GIF, BMP or PPM file"
EMPTY = "it is empty"

_SIGNATURES = (b"\x89PNG", b"\xff\xd8", b"RIFF", b"GIF8", b"BM")
_DAMAGE = (OSError, SyntaxError, ValueError, EOFError, LookupError, ArithmeticError, TypeError, struct.error)
"""What Pillow's readers raise over a malformed file."""


class Unreadable(Exception):
    """Its message can follow the file's name."""


def _why_unreadable(data: bytes) -> str:
    if data.startswith(_SIGNATURES):
        return DAMAGED
    if data[4:8] == b"ftyp":
        return HEIC
    if data.startswith((b"II*\0", b"MM\0*")):
        return TIFF
    return NO_IMAGE if data else EMPTY


@contextlib.contextmanager
def opened(data: bytes) -> Iterator["_pil.Image.Image"]:
    """The image in `data`, to be decoded within the block. Raises `Unreadable`."""
    # Pillow's own limit would warn of every photo from a 108-megapixel phone.
    usual_limit, _pil.Image.MAX_IMAGE_PIXELS = _pil.Image.MAX_IMAGE_PIXELS, MOST_PIXELS
    try:
        image = _pil.Image.open(io.BytesIO(data))
        check_size(image.width * image.height)
        yield image
    except _pil.Image.DecompressionBombError:
        raise Unreadable(TOO_LARGE) from None
    except _DAMAGE as error:
        raise Unreadable(_why_unreadable(data)) from error
    finally:
        _pil.Image.MAX_IMAGE_PIXELS = usual_limit


def check_size(pixels: int) -> None:
    if pixels > MOST_PIXELS:
        raise Unreadable(TOO_LARGE)


def turn_upright(image: "_pil.Image.Image") -> None:
    """Applies the EXIF rotation and removes it, so that `exif_transpose` in a transform turns no further."""
    image.load()
    try:
        _pil.ImageOps.exif_transpose(image, in_place=True)
    except (*_DAMAGE, AttributeError):
        # Cameras write tags that Pillow cannot write back, which it tries only after it has turned the image.
        image.info.pop("exif", None)
