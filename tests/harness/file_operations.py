"""Runs in a kernel and on the desktop alike. An operation is a tuple, and its outcome is a value or an errno."""

import errno
import hashlib
import mmap
import os
import random
import shutil


def _digest(content):
    return len(content), hashlib.sha256(content).hexdigest()[:12]


def _bytes(seed, size):
    return random.Random(seed).randbytes(size)


class Operations:
    """One process's view of a folder, with its own descriptors."""

    def __init__(self, top):
        self.top, self.descriptors = top, {}

    def apply(self, operations):
        return [self._outcome(*operation) for operation in operations]

    def _outcome(self, name, *args):
        args = [f"{self.top}/{arg[1:]}" if isinstance(arg, str) and arg[0] == "/" else arg for arg in args]
        try:
            return getattr(self, name)(*args)
        except OSError as error:
            return errno.errorcode[error.errno]

    def _descriptor(self, slot):
        return self.descriptors.get(slot, 999)

    def open(self, slot, path, flags):
        if os.path.isdir(path):
            return "a folder"
        opened = os.open(path, sum(getattr(os, f"O_{flag}") for flag in flags.split()))
        self.close(slot)
        self.descriptors[slot] = opened
        return None

    def close(self, slot):
        if slot in self.descriptors:
            os.close(self.descriptors.pop(slot))

    def write(self, slot, seed, size):
        return os.write(self._descriptor(slot), _bytes(seed, size)), self.seek(slot, 0, os.SEEK_CUR)

    def read(self, slot, size):
        return _digest(os.read(self._descriptor(slot), size))

    def seek(self, slot, offset, whence):
        return os.lseek(self._descriptor(slot), offset, whence)

    def resize(self, slot, size):
        os.ftruncate(self._descriptor(slot), size)

    def status(self, slot):
        status = os.fstat(self._descriptor(slot))
        return status.st_size, status.st_nlink

    def mapped(self, slot, position, seed, size):
        if position + size > os.fstat(self._descriptor(slot)).st_size:
            return "too short"
        with mmap.mmap(self._descriptor(slot), 0) as mapped:
            mapped[position : position + size] = _bytes(seed, size)
            return _digest(mapped[:])

    def put(self, path, mode, seed, size):
        with open(path, mode) as file:
            return file.write(_bytes(seed, size))

    def get(self, path):
        with open(path, "rb") as file:
            return _digest(file.read())

    def size(self, path):
        return "a folder" if os.path.isdir(path) else os.path.getsize(path)

    def listdir(self, path):
        return sorted(os.listdir(path))

    def rmtree(self, path):
        if os.path.isdir(path):
            shutil.rmtree(path)

    def everything(self):
        found = [
            os.path.join(top, name) for top, *both in os.walk(self.top) for names in both for name in names
        ]
        return [(path[len(self.top) :], os.path.isdir(path) or self.get(path)) for path in sorted(found)]

    mkdir, rmdir, unlink, rename, truncate = map(
        staticmethod, (os.mkdir, os.rmdir, os.unlink, os.rename, os.truncate)
    )
