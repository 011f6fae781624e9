"""A small bash for a notebook's shell lines. unbash parses them, and every command is a Python function."""

from . import commands
from .interpreter import run
from .process import Host
from .streams import Streams, Terminal
