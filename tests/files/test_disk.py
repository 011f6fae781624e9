"""`/drive` as Python finds it: shared by kernels, mapped into memory, and no dearer than the work."""

import ast
import textwrap

import pytest

MEET = """
import os, time
name = "{name}"
open(f"/drive/ready/{{name}}", "w").close()
while len(os.listdir("/drive/ready")) < 2: time.sleep(0.01)
"""
COUNT_TRAFFIC = """
%%borchjs
const weigh = (value) => value?.bytes?.length ?? value?.content?.size ?? 0;
globalThis.traffic = { records: 0, bytes: 0 };
const count = (value) => Object.assign(traffic, { records: traffic.records + 1, bytes: traffic.bytes + weigh(value) });
globalThis.counting ??= [IDBObjectStore, IDBIndex].map(({ prototype }) => {
  for (const name of ["get", "getAll", "getAllKeys", "openCursor", "put", "add"].filter((name) => name in prototype)) {
    const stock = prototype[name];
    prototype[name] = function (...args) {
      const request = stock.apply(this, args);
      if (name === "put" || name === "add") count(args[0]);
      else request.addEventListener("success", () => [request.result].flat().forEach(count));
      return request;
    };
  }
});
"""


def at_once(kernels, source):
    """Runs `source` in both kernels, with `name` telling them apart, and returns what they print."""
    kernels[0].run(
        "import os, shutil; shutil.rmtree('/drive/ready', ignore_errors=True); os.mkdir('/drive/ready')"
    )
    for name, kernel in zip("AB", kernels, strict=True):
        kernel.start(MEET.format(name=name) + textwrap.dedent(source))
    return [kernel.finish() for kernel in kernels]


def traffic(kernel, source):
    """The records and the bytes of files that `source` moves to and from IndexedDB."""
    kernel.run(COUNT_TRAFFIC)
    return ast.literal_eval(kernel.run(f"{source}\nimport js; print((js.traffic.records, js.traffic.bytes))"))


def test_rows_that_two_kernels_append_at_once_are_all_there(kernels):
    at_once(
        kernels,
        """
        for row in range(60):
            with open("rows.csv", "a") as rows: rows.write(f"{name},{row}\\n")""",
    )
    rows = kernels[0].run("print(open('rows.csv').read())").split()
    for name in "AB":
        assert [row for row in rows if row[0] == name] == [f"{name},{row}" for row in range(60)]
    assert rows not in (sorted(rows, key=lambda row: row[0]), sorted(rows, key=lambda row: row[0] == "A"))


def test_two_kernels_log_to_one_file(kernels):
    first, second = kernels
    for kernel in kernels:
        kernel.run(
            "import logging; log = logging.getLogger('t'); log.addHandler(logging.FileHandler('train.log'))"
        )
    for kernel, line in ((first, "A1"), (second, "B1"), (first, "A2")):
        kernel.run(f"log.warning('{line}')")
    assert second.run("print(open('train.log').read().split())") == "['A1', 'B1', 'A2']"


def test_a_file_that_another_kernel_keeps_replacing_is_always_whole(kernels):
    writer, reader = kernels
    writer.run("import os; open('status', 'w').write('0' * 5000)")
    writer.start("""
        for step in range(1, 60):
            open("next", "w").write(str(step % 10) * 5000); os.replace("next", "status")
        open("finished", "w").close()""")
    shown = reader.run("""
        import os
        seen = set()
        while not os.path.exists("finished"): seen.add(open("status").read())
        print(len(seen) > 2, {(len(text), len(set(text))) for text in seen})""")
    writer.finish()
    assert shown == "True {(5000, 1)}"


def test_names_that_javascript_gives_a_meaning_are_plain_names(kernels):
    kernels[0].run("for name in ('__proto__', 'constructor'): open(name, 'w').write('a long first text')")
    kernels[0].run("open('other', 'w').write('short')")
    shown = kernels[1].run("print([open(name).read() for name in ('other', '__proto__', 'constructor')])")
    assert shown == "['short', 'a long first text', 'a long first text']"


@pytest.mark.parametrize("folder", ["/drive", "/tmp"])
def test_what_is_written_to_a_mapping_reaches_its_own_file(kernels, folder):
    shown = kernels[0].run(f"""
        import mmap, os, numpy as np
        os.chdir("{folder}")
        tokens = np.memmap("tokens.bin", dtype=np.int32, mode="w+", shape=(100_000,))
        tokens[:] = 3
        with open("notes.txt", "w") as notes:
            notes.write("my notes"); notes.flush()
            del tokens
        print(np.fromfile("tokens.bin", np.int32).sum(), open("notes.txt").read())

        np.save("array.npy", np.zeros(5))
        array, reader, private = (np.load("array.npy", mmap_mode=mode) for mode in ("r+", "r", "c"))
        array[1] = private[2] = 7
        print(np.load("array.npy"), reader)
        array[3] = 8; array.flush(); del private
        print(reader, np.load("array.npy"))

        with open("notes.txt", "r+b", buffering=0) as file, mmap.mmap(file.fileno(), 0) as mapped:
            mapped[:2] = b"MY"
            print(file.read(4))
            file.write(b"OTES")
            print(mapped[:])
        os.chdir("/drive")""")
    assert shown.splitlines() == [
        "300000 my notes",
        "[0. 7. 0. 0. 0.] [0. 7. 0. 0. 0.]",
        "[0. 7. 0. 8. 0.] [0. 7. 0. 8. 0.]",
        "b'MY n'",
        "b'MY nOTES'",
    ]


def test_two_kernels_fill_one_mapping_without_flushing(kernels):
    first, second = kernels
    first.run("import numpy as np; shared = np.memmap('shared.bin', dtype=np.uint8, mode='w+', shape=4)")
    second.run("import numpy as np; shared = np.memmap('shared.bin', dtype=np.uint8, mode='r+')")
    first.start("import os, time; shared[0] = 1\nwhile not os.path.exists('go on'): time.sleep(0.01)")
    second.run("shared[1] = 2")
    second.run("open('go on', 'w').close()")
    first.finish()
    assert [kernel.run("print(shared)") for kernel in kernels] == ["[1 2 0 0]"] * 2


def test_a_file_call_is_one_step_to_asyncio(kernels):
    shown = kernels[0].run("""
        import asyncio
        async def work(name):
            for _ in range(50):
                print(name, end="", file=shared, flush=True)
                await asyncio.sleep(0)
        with open("tasks.txt", "w") as shared:
            await asyncio.gather(work("a"), work("b"))
        print(sorted(open("tasks.txt").read()) == sorted("ab" * 50))""")
    assert shown == "True"


def test_a_callback_from_javascript_can_write_and_import_and_is_told_why_it_cannot_open(kernels):
    shown = kernels[0].run("""
        import js, sys
        from pyodide.ffi import create_once_callable
        open("mine.py", "w").write("answer = 42")
        log = open("callback.log", "a")
        def callback(*_):
            import colorsys
            log.write("written"); log.close()
            try: open("mine.py")
            except OSError as error: print(error.strerror)
        js.Array.of(1).forEach(create_once_callable(callback))
        import mine
        print(mine.answer)""")
    assert "cannot be reached from a function that JavaScript has called" in shown
    assert shown.splitlines()[1:] == ["I/O error", "42"]
    assert kernels[1].run("print(open('callback.log').read())") == "written"


def test_a_kernel_stays_in_its_folder_when_that_is_renamed(kernels):
    first, second = kernels
    first.run("import os; os.makedirs('week/deep'); os.chdir('week/deep')")
    second.run("import os; os.rename('week', 'month')")
    shown = first.run(
        "os.rename('../deep', '../deeper'); open('here', 'w').close(); print(os.getcwd()); os.chdir('/drive')"
    )
    assert (shown, second.run("print(os.listdir('month/deeper'))")) == ("/drive/month/deeper", "['here']")


def test_sqlite_keeps_its_database_on_the_drive(kernels):
    connect = "import sqlite3; db = sqlite3.connect('runs.db')"
    kernels[0].run(f"""
        {connect}
        db.execute("create table runs (loss)")
        with db: db.executemany("insert into runs values (?)", [(n,) for n in range(20_000)])
        with db: db.execute("delete from runs where loss % 2")""")
    assert (
        kernels[1].run(f"{connect}; print(db.execute('select count(*) from runs').fetchall())")
        == "[(10000,)]"
    )


def test_two_kernels_take_turns_at_one_database(kernels):
    for kernel in kernels:
        kernel.run("import sqlite3; turns = sqlite3.connect('turns.db', timeout=100)")
    kernels[0].run("turns.executescript('create table turns (n); insert into turns values (0)')")
    at_once(
        kernels,
        """
        for _ in range(12):
            with turns: turns.execute("insert into turns select max(n) + 1 from turns"); time.sleep(0.01)""",
    )
    assert kernels[0].run("print([n for n, in turns.execute('select n from turns')])") == str([*range(25)])


def test_a_database_in_wal_mode_is_refused_to_a_second_kernel_until_the_first_is_done(kernels):
    first, second = kernels
    connect = "import sqlite3; wal = sqlite3.connect('wal.db', isolation_level=None, timeout=0)"
    first.run(
        f"{connect}; wal.executescript('pragma journal_mode=wal; create table t (n); insert into t values (1)')"
    )
    with pytest.raises(AssertionError, match="in WAL mode only one at a time"):
        second.run(f"{connect}; wal.execute('insert into t values (2)')")
    first.run("wal.execute('insert into t values (3)'); wal.close()")
    assert second.run(f"wal.close(); {connect}; print(*wal.execute('select n from t'))") == "(1,) (3,)"


def test_two_kernels_make_the_same_folders_and_save_the_same_checkpoint(kernels):
    for kernel in kernels:
        kernel.run("import torch")
    source = """
        for run in range(60): os.makedirs(f"runs/{run}/best", exist_ok=True)
        seen = set()
        for _ in range(5):
            torch.save(torch.full([1_500_000], float(ord(name))), "runs/0/best/model.pt")
            loaded = torch.load("runs/0/best/model.pt"); seen.add((loaded.max() - loaded.min()).item())
        print(seen)"""
    assert at_once(kernels, source) == ["{0.0}"] * 2
    shown = kernels[0].run("""
        open("runs/0/best/model.pt.saving", "w").write("left by a restart"); os.utime("runs/0/best/model.pt.saving", (0, 0))
        torch.save(1, "runs/0/best/model.pt"); torch.save(2, "가" * 85)
        print(os.listdir("runs/0/best"), torch.load("가" * 85))""")
    assert shown == "['model.pt'] 2"


def test_a_lock_keeps_other_kernels_out_until_its_file_is_closed(kernels):
    first, second = kernels
    attempts = """
        def is_free(kind, *span):
            try: fcntl.lockf(guarded, kind | fcntl.LOCK_NB, *span)
            except BlockingIOError: return False
            fcntl.lockf(guarded, fcntl.LOCK_UN); return True
        print([is_free(kind, 5, start) for kind in (fcntl.LOCK_SH, fcntl.LOCK_EX) for start in (0, 5, 10)])"""
    for kernel in kernels:
        kernel.run("import fcntl; guarded = open('guarded', 'a+')")
    first.run("fcntl.flock(guarded, fcntl.LOCK_EX); open('guarded').close()")
    assert second.run(attempts) == str([False] * 6)
    first.run("fcntl.lockf(guarded, fcntl.LOCK_SH, 5); fcntl.lockf(guarded, fcntl.LOCK_UN, 5, 5)")
    assert second.run(attempts) == str([True, True, False, False, True, False])
    second.start(
        "fcntl.flock(guarded, fcntl.LOCK_EX); guarded.seek(0); print(guarded.read()); guarded.close()"
    )
    first.run("import time; time.sleep(0.3); guarded.write('last words'); guarded.close()")
    assert second.finish() == "last words"


def test_an_append_and_a_small_read_cost_the_same_at_ten_times_the_size(kernels):
    kernel, costs = kernels[0], []
    append = "for _ in range(10):\n    with open('steps.log', 'a') as log: log.write('step\\n')"
    read = "with open('steps.log', 'rb') as log: log.seek(1_000_000); assert log.read(100) == bytes(100)"
    for size in (2_000_000, 20_000_000):
        kernel.run(f"open('steps.log', 'wb').write(bytes({size})); open('steps.log', 'a').write('first')")
        kernel.run("import time; time.sleep(1)  # The old contents are swept up meanwhile.")
        costs.append([traffic(kernel, source) for source in (append, read)])
    assert costs[0] == costs[1]
    (_, appended), (_, loaded) = costs[1]
    assert 50 <= appended < 1000 and 100 <= loaded <= 600_000


def test_a_rename_costs_the_same_among_ten_times_the_files(kernels):
    kernel, costs = kernels[0], []
    for count in (30, 300):
        kernel.run(
            f"import os; os.mkdir('{count}')\nfor n in range({count}): open(f'{count}/{{n}}', 'w').close()"
        )
        renames = f"for n in range(10): os.rename(f'{count}/{{n}}', f'{count}/r{{n}}')"
        costs.append(traffic(kernel, f"{renames}\nos.rename('{count}', 'moved {count}')"))
    assert costs[0] == costs[1] and 0 < costs[1][0] < 250


def test_what_is_removed_or_replaced_frees_its_room_once_nobody_has_it_open(kernels):
    first, second = kernels
    stored = """
        %%borchjs
        await new Promise((resolve) => setTimeout(resolve, 1500));
        const done = (request) => new Promise((resolve) => { request.onsuccess = () => resolve(request.result); });
        const database = await done(indexedDB.open("borch-notebook run"));
        const extents = await done(database.transaction("extents").objectStore("extents").getAll());
        console.log(extents.filter(({ bytes }) => bytes.length === 54_321).length);
        database.close();"""
    first.run("import os\nfor name in 'xyzz': open(name, 'wb').write(bytes(54_321))")
    second.run("held = open('x', 'rb')")
    first.run("os.remove('x'); os.remove('y')")
    assert first.run(stored) == "2"
    assert second.run("print(len(held.read())); held.close()") == "54321"
    assert first.run(stored) == "1"
