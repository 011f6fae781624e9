"""Each line of lines.txt runs in the kernel and in real bash, on the same files. ⏎ stands for a line break."""

import ast
import functools
import gzip
import inspect
import io
import os
import shutil
import subprocess
import sys
import tarfile
import threading
import zipfile
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

LINES = Path(__file__).with_name("lines.txt").read_text(encoding="utf-8").splitlines()
LINES = [line.replace("⏎", "\n") for line in LINES]
FILES = {
    "a.txt": b"alpha\nbeta\nno\n",
    "b.txt": "one two three\n\n  한글 a\nlast".encode(),
    "big": "".join(f"{number}\n" for number in range(1, 2001)).encode(),
    "binary": bytes(range(256)),
    "empty": b"",
    ".hidden": b"h",
    "two words.md": b"spaced\n",
    "data/.dot": b"d",
    "data/x/1.csv": b"1,2\n3,4\n",
    "data/y/2.csv": b"5,1\n",
    "data/y/사진.png": b"png",
}
CLIMBING = {"../../up": b"1", "in/../../../around": b"2", "/borch-absolute": b"3", "fine": b"4"}
# What bash can do and we cannot, with the word that the refusal must name.
REFUSED = {
    "ls --sort=size > a.txt": "--sort",
    "rm -i a.txt": "-i",
    "cp -u a.txt b.txt": "-u",
    "tail -f a.txt": "-f",
    "wget -r $URL/": "-r",
    "wget -np $URL/": "-n",
    "curl -X POST $URL/": "-X",
    "tar --delete -f pack/d.tgz": "--delete",
    "unzip -P secret pack/d.zip": "-P",
    "find . -mtime +1 -delete": "-mtime",
    "python -O a.txt": "-O",
    "set -f": "-f",
    "[ -x a.txt ]": "-x",
    "printf %q a": "%q",
    "sleep 1 & echo": "&",
    "f() { echo; }": "function",
    "case a in a) ;; esac": "case",
    "a=(1 2)": "array",
    "cat <(echo a)": "process substitution",
    "echo $(echo ${a/b/c})": "${a/b/c}",
    "echo $(< a.txt)": "$(< a.txt)",
    "echo $RANDOM": "$RANDOM",
    "echo {a..c}": "{a..c}",
    "echo $((1 << 2))": "<<",
    "echo a 3> b.txt": "descriptor 3",
    "IFS=, read a b": "IFS",
    "trap '' EXIT": "trap",
    "echo 'open": "syntax error",
    "echo $(echo a | )": "syntax error",
}
# These fail, and leave every file as it was. The real ones do not all take that care.
HARMLESS = {
    "wget $URL/cut -O a.txt": "wget: ",
    "wget -q $URL/cut": "wget: ",
    "wget -q $URL/none -O a.txt": "404",
    "wget -q $URL/private": "CORS",
    "curl -s $URL/cut -o a.txt": "curl: ",
    "cp -r data data/x": "into itself",
    "awk 1 b.txt > a.txt": "awk: command not found",
    "option=-Z; ls $option > a.txt; rm b.txt": "Nothing after it was run",
    "cat a.txt | sed s/a/x/ | sort > t && mv t a.txt": "sed: command not found",
    "git clone x && cd x; rm -r *.txt data": "Nothing after it was run",
    "find . -name a.txt -exec sed -i 1d {} +; rm b.txt": "sed: command not found",
    "nvidia-smi || chmod +x a.txt; ls none": "cannot access 'none'",
    "git clone x > /dev/null 2>&1": "--contents",
    "sudo apt-get install -y x &> /dev/null": "%pip install",
    "nvidia-smi": "WebGPU",
    "unzip -qo pack/damaged.zip": "damaged",
    "tar xf pack/cut.tgz": "damaged",
    "tar xf pack/link.tar": "link",
    "zip pack/cut.tgz a.txt": "damaged",
}
ALL = [*LINES, *(f"rm b.txt; {line}" for line in REFUSED), *HARMLESS]
IN_KERNEL = """
import os, shlex, shutil, subprocess
from pathlib import Path
from IPython.utils.capture import capture_output
os.environ.update({variables!r})

def observe(number, line):
    os.mkdir(folder := f"/drive/{{number}}")
    os.chdir(folder)
    for name, content in sorted({files!r}.items()):
        os.mkdir(name) if content is None else Path(name).write_bytes(content)
    with capture_output() as shown:
        try:
            get_ipython().run_cell_magic("bash", "-c " + shlex.quote(line), "\\n")
            status = 0
        except subprocess.CalledProcessError as error:
            status = error.returncode
    assert os.getcwd() == folder
    os.chdir("/drive")
    print((status, shown.stdout, shown.stderr, files_in(Path(folder))))
    shutil.rmtree(folder)
"""


def files_in(folder):
    paths = folder.rglob("*")
    return {str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None for path in paths}


def unpacked(name, content):
    """Two programs never pack the same bytes, so what an archive holds is compared."""
    if name.endswith(".zip"):
        with zipfile.ZipFile(io.BytesIO(content), metadata_encoding="utf-8") as archive:
            return {member: archive.read(member) for member in archive.namelist()}
    if ".tar" in name:
        with tarfile.open(fileobj=io.BytesIO(content)) as archive:
            return {member.name: member.isfile() and archive.extractfile(member).read() for member in archive}
    return gzip.decompress(content) if name.endswith(".gz") else content


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path not in ("/moved", "/cut", "/private"):
            return super().do_GET()
        self.send_response(302 if self.path == "/moved" else 200)
        self.send_header("Location", "/b.txt")
        self.send_header("Content-Length", "100000" if self.path == "/cut" else "4")
        self.end_headers()
        return self.wfile.write(b"some")

    def end_headers(self):
        if self.path != "/private":
            self.send_header("Access-Control-Allow-Origin", "*")
        super().end_headers()

    def log_message(self, *_):
        pass


def write_archives(start):
    pack = start / "pack"
    pack.mkdir()
    script = "zip -qr pack/d.zip data -x '*.png' && tar czf pack/d.tgz data"
    subprocess.run(script, shell=True, cwd=start, check=True)
    with (
        zipfile.ZipFile(pack / "climbing.zip", "w") as zipped,
        tarfile.open(pack / "climbing.tar", "w") as tarred,
    ):
        for name, content in CLIMBING.items():
            zipped.writestr(name, content)
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tarred.addfile(member, io.BytesIO(content))
    with tarfile.open(pack / "link.tar", "w") as tarred:
        member = tarfile.TarInfo("link")
        member.type, member.linkname = tarfile.SYMTYPE, "data"
        tarred.addfile(member)
    with zipfile.ZipFile(pack / "damaged.zip", "w") as zipped:
        zipped.writestr("a.txt", b"intact")
    (pack / "damaged.zip").write_bytes((pack / "damaged.zip").read_bytes().replace(b"intact", b"broken"))
    (pack / "cut.tgz").write_bytes((pack / "d.tgz").read_bytes()[:-6])


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    folder = tmp_path_factory.mktemp("start")
    for name, content in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    write_archives(folder)
    return folder


@pytest.fixture(scope="module")
def variables(start):
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=start)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield {"URL": f"http://127.0.0.1:{server.server_port}", "PORT": str(server.server_port)}
        server.shutdown()


@pytest.fixture(scope="module")
def ours(start, variables, run_cells):
    setup = IN_KERNEL.format(variables=variables, files=files_in(start)) + inspect.getsource(files_in)
    cells = [f"observe({number}, {line!r})" for number, line in enumerate(ALL)]
    shown = dict(zip(ALL, run_cells([setup, *cells])[1:], strict=True))

    def outcome(line):
        assert shown[line].startswith("("), shown[line]
        return ast.literal_eval(shown[line])

    return outcome


@pytest.mark.parametrize("line", LINES, ids=lambda line: line[:50])
def test_line_does_what_bash_does(line, ours, start, variables, tmp_path):
    folder = shutil.copytree(start, tmp_path / "here")
    path = f"{Path(sys.executable).parent}:{os.defpath}"
    environment = {
        **variables,
        "PATH": path,
        "LC_ALL": "C.UTF-8",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONUNBUFFERED": "1",
    }
    real = subprocess.run(
        ["bash", "-c", line],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=60,
    )
    status, stdout, stderr, files = ours(line)
    assert (stdout, status) == (real.stdout.decode(), real.returncode), stderr
    assert bool(stderr) == bool(real.stderr), (stderr, real.stderr)
    given = files_in(start)
    ours_made, bash_made = (
        {
            name: content and unpacked(name, content)
            for name, content in made.items()
            if content != given.get(name, 0)
        }
        for made in (files, files_in(folder))
    )
    assert ours_made == bash_made
    assert files.keys() == files_in(folder).keys()


@pytest.mark.parametrize(("line", "named"), REFUSED.items())
def test_what_we_lack_is_refused_before_anything_runs(line, named, ours, start):
    status, stdout, stderr, files = ours(f"rm b.txt; {line}")
    assert (status, stdout) == (2, "") and named in stderr and "No part of this" in stderr
    assert files == files_in(start)


@pytest.mark.parametrize(("line", "said"), HARMLESS.items())
def test_a_failure_says_why_and_harms_no_file(line, said, ours, start):
    status, _, stderr, files = ours(line)
    assert status != 0 and said in stderr
    assert files == files_in(start)
