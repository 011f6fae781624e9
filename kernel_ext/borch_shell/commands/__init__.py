"""Importing a module here declares its commands."""

from . import archives, builtins, downloads, files, find, grep, listing, python, text
