"""Animations play with nothing from another origin, and a video is refused before its frames are drawn."""

import functools
import re
from pathlib import Path
from typing import Any, NoReturn

from PIL import Image

NO_VIDEO = (
    "A browser tab cannot run ffmpeg or ImageMagick. Show the animation with "
    'IPython.display.HTML(animation.to_jshtml()), or save it with animation.save("name.gif").'
)
# The player's buttons, by their names in the icon font that it would fetch from a CDN.
SIGNS = {
    "minus": "−",
    "fast-backward": "|◂◂",
    "step-backward": "|◂",
    "play fa-flip-horizontal": "◄",
    "pause": "❚❚",
    "play": "►",
    "step-forward": "▸|",
    "fast-forward": "▸▸|",
    "plus": "+",
}


def _drop_icon_font(animation: Any) -> None:
    def sign(icon: re.Match[str]) -> str:
        # The player's page declares no encoding.
        return SIGNS[icon[1]].encode("ascii", "xmlcharrefreplace").decode()

    animation.JS_INCLUDE = re.sub("<link [^>]*>", "", animation.JS_INCLUDE)
    animation.DISPLAY_TEMPLATE = re.sub('<i class="fa fa-([^"]*)"></i>', sign, animation.DISPLAY_TEMPLATE)


def _refuse_video(animation: Any) -> None:
    look_up, set_up = animation.MovieWriterRegistry.__getitem__, animation.PillowWriter.setup

    def refuse(writer: object) -> NoReturn:
        raise RuntimeError(NO_VIDEO)

    def look_up_or_advise(self: Any, name: str) -> Any:
        try:
            return look_up(self, name)
        except RuntimeError as error:
            raise RuntimeError(f"{error}. {NO_VIDEO}") from None

    @functools.wraps(set_up)
    def set_up_unless_video(self: Any, fig: Any, outfile: Any, dpi: float | None = None) -> None:
        if Image.registered_extensions().get(Path(outfile).suffix.lower()) not in Image.SAVE_ALL:
            raise RuntimeError(f"{outfile} cannot be written. {NO_VIDEO}")
        set_up(self, fig, outfile, dpi)

    animation.MovieWriter._run = refuse
    animation.MovieWriterRegistry.__getitem__ = look_up_or_advise
    # `save` turns to Pillow when ffmpeg is absent, whatever the file's kind.
    animation.PillowWriter.setup = set_up_unless_video


def adapt(animation: Any) -> None:
    _drop_icon_font(animation)
    _refuse_video(animation)
