"""How people lay out folders of photos."""

IMG_EXTENSIONS = (".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".gif", ".ppm", ".pgm")
UNREADABLE_IMAGES = (".heic", ".heif", ".avif", ".tif", ".tiff", ".dng")


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name.lower() in ("__macosx", "thumbs.db", "desktop.ini")


def wrapper_of(files: list[tuple[str, ...]]) -> tuple[str, ...]:
    """The folders that are wrapped around those of the classes, as zipping a folder adds one."""
    inside = [parts for parts in files if len(parts) > 1]
    nested = [parts[1:] for parts in inside if len(parts) > 2]
    if len({parts[0] for parts in inside}) != 1 or 2 * len(nested) <= len(inside):
        return ()
    deeper = wrapper_of(nested)
    holds_classes = len({parts[0] for parts in nested}) > 1
    return (inside[0][0], *deeper) if holds_classes or deeper else ()
