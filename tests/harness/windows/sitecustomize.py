"""Holds a Python on Linux to those of Windows' rules that break programs. Put this folder on PYTHONPATH."""

import contextlib
import errno
import mimetypes
import os
import re
import signal
import socket
import sys
import threading
import warnings


def _open_files():
    for number in os.listdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            yield os.readlink(f"/proc/self/fd/{number}")


def _refuse_if_open(path, folder):
    whole = os.path.realpath(os.path.join(f"/proc/self/fd/{folder}" if folder >= 0 else "", path))
    if os.path.isfile(whole) and whole in _open_files():
        raise PermissionError(errno.EACCES, "it is being used by another process", whole)


def _audit(event, args):
    if event == "os.remove":
        _refuse_if_open(*args)
    elif event == "os.rename":
        _refuse_if_open(args[0], args[2])
        _refuse_if_open(args[1], args[3])
    elif event in ("open", "os.mkdir") and re.search(r'[:"|?*]', str(args[0])):
        raise OSError(errno.EINVAL, "the file's name is not valid", args[0])


def _wait_deaf_to_ctrl_c(self, timeout=None, wait=threading.Event.wait):
    before = signal.signal(signal.SIGINT, signal.SIG_IGN) if _is_main() else None
    try:
        return wait(self, timeout)
    finally:
        if before:
            signal.signal(signal.SIGINT, before)


def _is_main():
    return threading.current_thread() is threading.main_thread()


sys.addaudithook(_audit)
threading.Event.wait = _wait_deaf_to_ctrl_c
# A shell that starts the tests in the background has them ignore it.
signal.signal(signal.SIGINT, signal.default_int_handler)
socket.getfqdn = lambda name="": "선생님".encode("cp949").decode()
for suffix in (".js", ".mjs", ".css", ".wasm", ".html", ".csv"):
    mimetypes.add_type("text/x-from-the-registry", suffix)
# They are raised under PYTHONWARNDEFAULTENCODING.
warnings.filterwarnings("ignore", category=EncodingWarning)
warnings.filterwarnings("error", category=EncodingWarning, module="borch_notebook")
