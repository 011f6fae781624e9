"""Shell lines, scripts and pools as cells use them. The cases share one kernel, each in a folder of its own."""

import re
import textwrap

import pytest
from harness.zips import zipped

STATE = """
    import logging, os, random, sys, warnings, numpy, torch
    def state():
        return (
            os.getcwd(), dict(os.environ), list(sys.argv), list(sys.path), sys.modules["__main__"], sys.stdout, sys.stdin,
            list(warnings.filters), list(logging.root.handlers), logging.root.level, random.getstate(),
            numpy.random.get_state()[1].tolist(), numpy.get_printoptions(), torch.get_rng_state().tolist(),
            torch.is_grad_enabled(), torch.get_default_dtype(), torch.is_anomaly_enabled(), repr(torch.tensor(1 / 3)),
            torch.are_deterministic_algorithms_enabled(),
        )"""
MEDDLING = """
    %%writefile meddle.py
    import logging, os, random, sys, warnings, numpy, torch
    print(torch.is_grad_enabled(), torch.tensor(1 / 3), torch.get_default_dtype(), "state" in globals())
    os.chdir("/tmp"); os.environ["LEFT"] = "1"; sys.path.append("x"); sys.argv.append("y"); sys.stdout = None
    warnings.simplefilter("error"); logging.basicConfig(level=1); random.seed(1)
    numpy.random.seed(1); numpy.set_printoptions(precision=1); torch.manual_seed(1); torch.set_printoptions(precision=1)
    torch.set_default_dtype(torch.float32); torch.use_deterministic_algorithms(True); torch.autograd.set_detect_anomaly(True)
    torch.inference_mode().__enter__()
    os._exit(5)"""
# The cells, and all that they show. `...` stands for any text.
CASES = {
    "nothing is loaded before the first line": (["import sys; 'borch_shell' in sys.modules"], "False"),
    "unzip reads the names that Windows wrote, or says that it cannot tell": (
        [
            f"open('a.zip', 'wb').write({zipped({'고양이/강아지.txt': ''}, 'cp949')!r});"
            f"open('b.zip', 'wb').write({zipped({'꽃': ''}, 'cp949')!r});",
            "!unzip -q a.zip && ls 고양이 && unzip -l b.zip > /dev/null",
            "!unzip -q -O cp949 b.zip && ls 꽃",
        ],
        "강아지.txt\n...b.zip does not say which encoding...'꽃' in cp949...-O names another\n꽃\n",
    ),
    "python's variables": (
        [
            """
            name = "a b"
            def show(local):
                for i in range(2):
                    !echo {local.upper()} $i "{name}" '$name' {{x}}
                    %mkdir {local}{i}
                found = !ls -d {local}*
                return found
            show("q")""",
            "!X=1; echo $$X",
        ],
        "Q 0 a b $name {x}\nQ 1 a b $name {x}\n['q0', 'q1']1\n",
    ),
    "captured lines": (
        ["!touch b a", "files = !ls; ls none\nprint(type(files).__name__, files.s)", "!!echo a; echo b"],
        "SList a b ls: cannot access 'none': No such file or directory\n['a', 'b']",
    ),
    "exit status": (
        ["!exit 3\nprint(_exit_code)\n!true\nprint(_exit_code)", "import os; os.system('echo a; exit 2')"],
        "3\n0\na\n512",
    ),
    "aliases and columns": (
        ["mkdir d", "%%writefile f\ntext", "%cp f g", "ls", "%cat g", "%rm f g", "ll"],
        "Writing f\nd/  f  g\ntext\ntotal 4\ndrwx... d/\n",
    ),
    "only %cd lasts": (
        ["!mkdir d && cd d && touch inner", "!ls", "%cd -q d", "!ls", "!rm -r ../d; pwd", "%cd -q /drive"],
        "d\ninner\n...",
    ),
    "a file is not moved to where a restart would lose it": (
        ["!mkdir d; echo kept > d/f; mv d ~/; cat d/f ~/d/f"],
        "mv: 'd' was copied and not removed...\nkept\nkept\n",
    ),
    "the environment": (
        ["%env KEPT=1", "!export LOST=1; printenv KEPT", "!printenv LOST"],
        "env: KEPT=1\n1\n",
    ),
    "bash cells": (
        [
            "%%bash\nfor i in 1 2; do\n  echo {$i}\ndone",
            "%%sh -s 'a b' --out out --err err\necho $1; echo e >&2",
            "out, err",
            "%%script false --no-raise-error\nskipped",
            "%%bash\nexit 4",
        ],
        "{1}\n{2}\n('a b\\n', 'e\\n')CalledProcessError: ... exit status 4.\n",
    ),
    "a script saved on windows": (
        ["open('s.sh', 'wb').write(b'\\xef\\xbb\\xbfcd .\\r\\necho a\\r\\n');", "!bash s.sh"],
        "a\n",
    ),
    "pip": (
        [
            "%pip install numpy>=1.2 'tqdm>4' > log",
            "import sys\n!ls; grep -c satisfied log; {sys.executable} -m pip install numpy | grep -c numpy",
            "!uv pip install numpy | grep -c numpy",
            "%conda install numpy",
        ],
        "log\n2\n1\n1\nconda: ...%pip install. Nothing after it was run.\n",
    ),
    "a script sees edits, and the notebook keeps its modules": (
        [
            "!mkdir parts; echo 'V = 1' > parts/helper.py; echo 'import helper; print(helper.V)' > parts/train.py",
            "from parts import helper",
            "!python parts/train.py; echo 'V = 2' > parts/helper.py; python parts/train.py",
            "!python -c 'from parts import helper; print(helper.V)'",
            "import sys; sys.modules['parts.helper'] is helper, helper.V, 'helper' in sys.modules",
        ],
        "1\n2\n2\n(True, 1, False)",
    ),
    "a script and the notebook do not disturb each other": (
        [
            STATE,
            MEDDLING,
            """
            torch.set_default_dtype(torch.float64); torch.set_printoptions(precision=2)
            with torch.no_grad():
                before = state()
                !python meddle.py
                print(_exit_code, [at for at, (a, b) in enumerate(zip(before, state())) if a != b])
            torch.set_default_dtype(torch.float32); torch.set_printoptions(profile="default")""",
        ],
        "Writing meddle.py\nTrue tensor(0.3333) torch.float32 False\n5 []\n",
    ),
    "a script is not seeded by the notebook": (
        [
            """
            import torch
            def draw():
                torch.manual_seed(0)
                found = !python -c "import torch; print(torch.rand(4).tolist())"
                return found
            draw() != draw()"""
        ],
        "True",
    ),
    "a script is the first to draw": (
        [
            "import matplotlib\n!python -c 'import matplotlib.pyplot as p; p.figure()'",
            "import matplotlib.pyplot as plt; plt.plot([1]);",
        ],
        "<Figure size ... with 1 Axes>",
    ),
    "a script leaves the notebook's figures alone": (
        [
            """
            import matplotlib.pyplot as plt
            mine, backend = plt.figure(), plt.get_backend()
            !python -c "import matplotlib as m; m.use('agg'); import matplotlib.pyplot as p; print(p.get_fignums()); p.rc('font', size=3); p.figure(7)"
            print(plt.gcf() is mine, plt.get_fignums(), plt.get_backend() == backend, plt.rcParams["font.size"]); plt.close()"""
        ],
        "[]\nTrue [1] True 10.0\n",
    ),
    "a script's traceback": (
        ["!echo 'import sklearn' > s.py; python s.py"],
        'Traceback (most recent call last):\n  File "/drive/.../s.py", line 1, in <module>\n    import sklearn\n'
        "ModuleNotFoundError: No module named 'sklearn'. ...--with scikit-learn...",
    ),
    "an executor": (
        [
            """
            import torch
            from concurrent.futures import ThreadPoolExecutor, as_completed, wait
            began = []
            with ThreadPoolExecutor(2, initializer=began.append, initargs=[1]) as pool, torch.no_grad():
                futures = [pool.submit(divmod, 6, n) for n in (0, 4)]
                print(list(pool.map(pow, [2, 3], [2, 2])), began, len(wait(futures).done), len(list(as_completed(futures))))
                print(repr(futures[0].exception())[:17], futures[1].result(), pool.submit(torch.is_grad_enabled).result())
                print(pool.submit(lambda: pool.submit(dict, fn=1).result()).result())
            pool.submit(print)""",
            "import logging; logging.disable()\nprint(repr(ThreadPoolExecutor(initializer=lambda: 1 / 0).submit(print).exception())[:16]); logging.disable(0)",
        ],
        "[4, 9] [1] 2 2\nZeroDivisionError (1, 2) True\n{'fn': 1}\n"
        "RuntimeError: cannot schedule new futures after shutdown\nBrokenThreadPool\n",
    ),
    "multiprocessing's thread pool": (
        [
            """
            from multiprocessing.dummy import Pool
            with Pool(3) as pool:
                print(pool.map(abs, range(-2, 1)), pool.starmap(pow, [(2, 3)]), list(pool.imap(abs, [-1, -2], 2)), pool.map(abs, []))
                print(sorted(pool.imap_unordered(abs, [-2, -1])), pool.apply_async(abs, [-4], callback=print).get(), list(pool.imap(abs, [])))
                pool.close(); pool.join()
            Pool().map(int, "1x")"""
        ],
        "[2, 1, 0] [8] [1, 2] []\n4\n[1, 2] 4 []\nValueError: invalid literal...",
    ),
    "to_thread": (
        ["import asyncio\nawait asyncio.gather(*(asyncio.to_thread(abs, n) for n in (-1, -2)))"],
        "[1, 2]",
    ),
    "what asyncio.run raises is its caller's": (
        [
            """
            import asyncio
            async def fail(error):
                raise error
            async def await_late():
                task = asyncio.create_task(fail(KeyError()))
                await asyncio.sleep(0.01)
                await task
            for main in (fail(ValueError()), await_late(), fail(SystemExit())):
                try:
                    asyncio.run(main)
                except BaseException as error:
                    print(repr(error))
            asyncio.run(asyncio.sleep(0, "value"))""",
            "import gc\nasyncio.create_task(fail(KeyError('lost')))\nawait asyncio.sleep(0.01); gc.collect();",
        ],
        "ValueError()\nKeyError()\nSystemExit()\n'value'PyodideTask exception was never retrieved...KeyError: 'lost'...",
    ),
    "tqdm": (
        [
            """
            import io, warnings
            from tqdm import tqdm
            from tqdm.contrib.concurrent import thread_map
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                print(thread_map(abs, [-1, -2], tqdm_class=tqdm, file=(bar := io.StringIO())), "2/2" in bar.getvalue())
            caught"""
        ],
        "[1, 2] True\n[]",
    ),
    **{
        source: (
            [f"import concurrent.futures, multiprocessing, os, queue, subprocess, threading\n{source}"],
            shown,
        )
        for source, shown in {
            "threading.Thread(target=print).start()": "RuntimeError: can't start new thread...ThreadPoolExecutor...",
            "queue.Queue().get()": "RuntimeError: This would wait for ever...",
            "queue.SimpleQueue().get()": "RuntimeError: This would wait for ever...",
            "multiprocessing.Queue()": "...cannot start processes...",
            "subprocess.run(['ls'])": "OSError: ...cannot start processes...os.system(command)\n",
            "os.popen('ls')": "OSError: ...lines = !command...",
            "multiprocessing.Pool(2)": "...cannot start processes...ThreadPool...",
            "multiprocessing.Process(target=print).start()": "...cannot start processes...",
            "concurrent.futures.ProcessPoolExecutor()": "...cannot start processes...",
        }.items()
    },
}


@pytest.fixture(scope="module")
def shown(run_cells):
    cells = [
        (name, cell)
        for number, (name, (sources, _)) in enumerate(CASES.items())
        for cell in [f"import os; os.mkdir('/drive/{number}'); os.chdir('/drive/{number}')", *sources]
    ]
    found = dict.fromkeys(CASES, "")
    for (name, _), text in zip(cells, run_cells([textwrap.dedent(cell) for _, cell in cells]), strict=True):
        found[name] += text
    return found


@pytest.mark.parametrize("name", CASES)
def test_cells_show(name, shown):
    assert re.fullmatch(".*".join(map(re.escape, CASES[name][1].split("..."))), shown[name], re.S), shown[
        name
    ]


def test_cells_still_draw_after_a_script_was_the_first_to_import_matplotlib(run_cells):
    script = "import matplotlib; matplotlib.use('agg'); import matplotlib.pyplot as plt; plt.plot([1])"
    script += "; plt.rc('figure', figsize=(1, 1))"
    shown = run_cells([f'!python -c "{script}"', "import matplotlib.pyplot as plt; plt.plot([1]);"])
    assert shown == ["", "<Figure size 640x480 with 1 Axes>"]
