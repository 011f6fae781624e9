"""Small wheels, and indexes of them."""

import hashlib
import zipfile


def write_wheel(folder, name, version="1.0", requires=(), files=None, file_name=None):
    module = name.replace("-", "_")
    info = f"{module}-{version}.dist-info"
    fields = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nProvides-Extra: extra\n"
    members = {
        **(files or {f"{module}/__init__.py": f"VERSION = {version!r}"}),
        f"{info}/METADATA": fields + "".join(f"Requires-Dist: {one}\n" for one in requires),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    members[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in members)
    wheel = folder / (file_name or f"{module}-{version}-py3-none-any.whl")
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(wheel, "w") as archive:
        for path, content in members.items():
            archive.writestr(path, content)
    return wheel


def publish(index, name, *args, **keywords):
    """Adds a wheel to a folder that is served as a package index."""
    wheel = write_wheel(index / name, name, *args, **keywords)
    with (index / name / "index.html").open("a") as page:
        page.write(f'<a href="{wheel.name}#sha256={sha256(wheel)}">{wheel.name}</a>\n')
    return wheel


def sha256(file):
    return hashlib.sha256(file.read_bytes()).hexdigest()
