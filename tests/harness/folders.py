"""Copies a folder to or from a tab or a kernel."""

from pathlib import Path

READ = "{str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob('*') if path.is_file() and path.suffix != '.pyc'}"
WRITE = """
for name, content in files.items():
    Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
    Path(folder, name).write_bytes(content)
"""


def send(kernel, folder, into):
    files = eval(READ, {"Path": Path, "folder": folder})
    kernel.run(f"from pathlib import Path{WRITE}", folder=into, files=files)


def fetch(kernel, folder, into):
    files = kernel.run(f"from pathlib import Path\n{READ}", folder=folder)
    exec(WRITE, {"Path": Path, "folder": into, "files": files})
    return into
