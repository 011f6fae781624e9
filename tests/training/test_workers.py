"""Real PyTorch forks its workers, so these hold ours to what a fork does."""

import textwrap

import pytest
from harness import Case, RemoteError, reference
from harness.compare import HELPERS
from torch.utils.data import DataLoader

PRELUDE = """
import collections, functools, io, itertools, random, tempfile, threading
from torch.utils.data import *
torch.manual_seed(5); random.seed(6); np.random.seed(7)
class Of(Dataset):
    def __init__(self, get, **parts): self.get = get; vars(self).update(parts)
    def __len__(self): return 6
    def __getitem__(self, index): return self.get(self, index)
class Stream(IterableDataset):
    def __init__(self, items, **parts): self.items = items; vars(self).update(parts)
    def __iter__(self): return self.items(self)
def epochs(data, batch_size=2, workers=2, **options):
    loader = DataLoader(data, batch_size, num_workers=workers, **options)
    return list(loader), list(loader)
"""

CASES = {
    "each-has-three-seeded-generators": """
        def draw(self, i): return torch.rand(1), random.random(), np.random.rand(), np.random.randn()
        kept = epochs(Of(draw), persistent_workers=True, shuffle=True)
        epochs(Of(draw)), kept, torch.rand(1), random.random(), np.random.rand()
    """,
    "a-data-sets-own-generators-repeat": """
        data = Of(
            lambda s, i: (s.a.random(), s.b.random(), torch.rand(1, generator=s.c), s.d(), s.e()),
            a=np.random.default_rng(1), b=random.Random(2), c=torch.Generator().manual_seed(3),
            d=random.random, e=np.random.rand,
        )
        epochs(data), data.a.random(), data.b.random(), torch.rand(1, generator=data.c)
    """,
    "shared-memory-is-not-copied": """
        data = Of(lambda s, i: s.shared.add_(1).item() + s.own.add_(1).item(), shared=torch.zeros(1).share_memory_(), own=torch.zeros(1))
        epochs(data, workers=1), data.shared, data.own
    """,
    "features-from-inference-mode": """
        with torch.inference_mode():
            features = torch.arange(6 * 70_000.0).view(6, -1)
            during = epochs(Of(lambda s, i: s.rows[i, :2], rows=features))
        during, [batch.mul_(2) for batch in epochs(Of(lambda s, i: s.rows[i, :2], rows=features))[0]]
    """,
    "init-fn-changes-its-own-copy": """
        def start(index):
            info = get_worker_info()
            info.dataset.tags.append(index)
            np.random.seed(info.seed % 100)
        data = Of(lambda s, i: (sum(s.tags), len(s.tags), np.random.rand(), get_worker_info().dataset is s), tags=[])
        [epochs(data, worker_init_fn=start, persistent_workers=kept) for kept in (False, True)], data.tags
    """,
    "containers-and-collate-fn-are-copied": """
        class Slotted:
            __slots__ = ("n",)
            def __init__(self): self.n = 0
            def __call__(self, batch): self.n += 1; return batch, self.n
            def __getstate__(self): raise TypeError
        class Settings(dict):
            def __init__(self): self.__dict__ = self; self.n = 0
        Pair = collections.namedtuple("Pair", "left right")
        def count(s, i):
            s.seen.add(i); s.last.append(i); s.by[i % 2].append(i); s.order[i] = 1; s.tally[0] += 1
            s.settings.n += 1; s.pair.left.append(i); s.push(i); s.cells[0].append(i); s.rows[7].append(i)
            parts = s.seen, s.last, s.by[0], s.order, s.pair.left, s.pushed, s.cells[0], s.rows[7]
            return [*map(len, parts), s.tally[0], s.settings["n"], s.text.read(1), s.me is s]
        pushed, cells, collate = [], np.empty(1, object), Slotted()
        cells[0] = []
        data = Of(
            count, seen=set(), last=collections.deque(maxlen=3), by=collections.defaultdict(list), cells=cells,
            order=collections.OrderedDict(), tally=collections.Counter(), settings=Settings(), pair=Pair([], 1),
            pushed=pushed, push=functools.partial(pushed.append), text=io.StringIO("abcdefgh"),
            rows=[[] for _ in range(999)],
        )
        data.me = data
        epochs(data, collate_fn=collate), count(data, 0), collate.n
    """,
    "globals-closures-and-class-attributes-are-copied": """
        calls, table = 0, np.zeros(2)
        def helper():
            global calls
            calls += 1
            table[0] += 1
            return calls + float(table[0])
        def counter():
            n = 0
            def step():
                nonlocal n
                n += 1
                return n
            return step
        class Data(Of):
            made = 0
            def __getitem__(self, i):
                Data.made += 1
                return helper(), Data.made, self.get()
        data = Data(counter())
        epochs(data), data[0]
    """,
    "a-long-chain-and-a-packed-batch": """
        class Node:
            def __init__(self, next): self.next, self.visits = next, 0
        nodes = functools.reduce(lambda chain, _: Node(chain), range(400), None)
        def visit(s, i):
            last = s.nodes
            while last.next: last = last.next
            last.visits += 1
            return torch.full((6 - i,), last.visits)
        [batch.data for batch in epochs(Of(visit, nodes=nodes), collate_fn=nn.utils.rnn.pack_sequence)[1]]
    """,
    "views-stay-views": """
        t, a = torch.zeros(4), np.zeros((2, 3))
        def bump(s, i):
            s.t.add_(1); s.a += 1
            return s.tail.sum(), s.column.sum()
        epochs(Of(bump, t=t, tail=t[2:], a=a, column=a[::-1, 1])), t, a
    """,
    "what-cannot-be-pickled": """
        file, mapped = tempfile.TemporaryFile(), tempfile.NamedTemporaryFile()
        file.write(b"abc"); file.flush()
        np.arange(6.).tofile(mapped.name)
        def get(s, i):
            with s.lock:
                return s.mapped[i], s.inner.detach()[i], s.file.closed, s.layer(torch.ones(1)).detach(), s.lib.e
        data = Of(get, lock=threading.Lock(), file=file, inner=x(6) * 2, layer=nn.Linear(1, 2), lib=math,
                  mapped=np.memmap(mapped.name, "float64", "r"), folder=tempfile.TemporaryDirectory())
        import gc, os
        epochs(data), gc.collect() * 0, file.closed, os.path.isdir(data.folder.name)
    """,
    "generators-start-again": """
        def noisy(count, *extra, scale=1):
            for i in range(count): yield i * scale + extra[0] + random.random()
        started = (i for i in range(5))
        next(started)
        sources = noisy(3, 10, scale=2), (i * i for i in range(3)), started, iter([4, 5]), itertools.islice(itertools.count(), 3)
        streams = [Stream(lambda s: s.source, source=source) for source in sources]
        [epochs(stream) for stream in streams], [list(stream) for stream in streams]
    """,
    "streams-of-unequal-length": """
        def items(s):
            while len(s.todo) > 3 * get_worker_info().id: yield s.todo.pop()
        [epochs(Stream(items, todo=list(range(8))), size, 3, persistent_workers=kept, drop_last=size == 3)
         for size in (None, 2, 3) for kept in (False, True)]
    """,
    "the-main-process-is-not-seen-during-an-epoch": """
        def run(persistent):
            big, data = torch.zeros(3_000_000), Of(lambda s, i: (s.n, s.big[i], s.array[i]), n=0)
            data.big, data.array = big, np.zeros(1_000_000)
            loader, seen = DataLoader(data, num_workers=2, persistent_workers=persistent), []
            for _ in range(2):
                for batch in loader:
                    seen.append(batch)
                    data.n += 1; big[:6] += 1; data.array[:6] += 1
            return seen
        run(False), run(True)
    """,
    "labels-that-change-during-an-epoch": """
        labels, seen = torch.zeros(6), []
        loader = DataLoader(Subset(TensorDataset(labels), range(6)), 2, True, num_workers=2)
        for _ in range(2):
            for batch in loader:
                seen.append(batch)
                labels += torch.arange(6)
        seen, torch.rand(1)
    """,
    "batches-are-no-part-of-the-data-set": """
        data = Of(lambda s, i: (s.t[i], s.a[i], s.words), t=torch.ones(6, 1), a=np.ones((6, 1)), words=["a"])
        for t, a, words in DataLoader(data, 1, num_workers=2, collate_fn=lambda batch: batch[0]):
            t += 1; a += 1; words.append("b")
            print(words)
        data.t, data.a, data.words
    """,
    "a-long-list-of-samples": """
        samples = [(torch.full((1,), float(i)), i) for i in range(300)]
        def start(index): get_worker_info().dataset[index][0].add_(1000)
        def double(batch): return default_collate([(image.mul_(2), label) for image, label in batch])
        epochs(samples, 100, worker_init_fn=start), epochs(samples, 100, collate_fn=double), samples[:3]
    """,
    "an-object-in-a-long-container-stays-one-object": """
        class Node: pass
        nodes = [Node() for _ in range(300)]
        def find(s, i):
            node = s.nodes[i]
            return s.labels[node], s.nodes.index(node), node in s.fixed, s.by_id[i] is node, s.pairs[i][1] is s.first
        data = Of(find, nodes=nodes, fixed=tuple(nodes), by_id=dict(enumerate(nodes)), first=nodes[0],
                  labels={node: i for i, node in enumerate(nodes[:6])}, pairs=[(i, nodes[i % 2]) for i in range(300)])
        epochs(data), epochs(data, workers=1)
    """,
    "no-way-into-a-long-container-reaches-its-originals": """
        import copy
        rows = [[] for _ in range(300)]
        keyed = dict(enumerate(rows))
        data = Of(None, rows=rows, fixed=tuple(rows), keyed=keyed, grouped=collections.defaultdict(list, keyed))
        def get(s, i):
            taken = [
                ([] + s.rows)[0], (s.fixed * 1)[0], (s.fixed + ())[0], [*reversed(s.fixed)][-1], s.fixed[:1][0],
                s.keyed.get(0), s.keyed.setdefault(0), {**s.keyed}[0], (s.keyed | {})[0], ({} | s.keyed)[0],
                copy.copy(s.keyed)[0], s.grouped.copy()[0], copy.copy(s.grouped)[0], s.grouped[0], s.grouped[999],
                s.keyed.pop(i + 1), [*s.keyed.values()][0], [*s.grouped.items()][0][1], (s.rows * 1)[0],
            ]
            for row in taken: row.append(i)
            return [*map(len, taken)]
        data.get = get
        epochs(data), epochs(data, workers=1), sum(map(len, rows)), len(keyed), len(data.grouped)
    """,
    "long-containers-of-tensors": """
        rows = torch.arange(300.0).unbind()
        data = Of(lambda s, i: (torch.stack(s.rows)[i], s.keyed[i].add_(1)), rows=rows, keyed=dict(enumerate(rows)))
        epochs(data), epochs(rows, 150), epochs(data.keyed, 150), epochs(data, collate_fn=lambda _: rows)[0][0][:2]
    """,
    "what-functions-and-modules-remember-is-copied": """
        import types
        config = types.ModuleType("config")
        config.calls = 0
        @functools.cache
        def noise(key): return random.random()
        def remember(key, seen={}):
            remember.calls += 1; config.calls += 1
            return seen.setdefault(key, random.random()), remember.calls, config.calls
        remember.calls = 0
        class Data(Of):
            @functools.cache
            def __getitem__(self, i): return noise(i % 2), remember(i % 2)
        epochs(Data(None)), Data.__getitem__.cache_info().currsize, remember.calls, config.calls
    """,
    "modes-are-those-of-the-start": """
        def get(s, i):
            seen = torch.is_grad_enabled(), torch.ones(1, 2) @ torch.ones(2)
            torch.set_grad_enabled(False); torch.set_default_dtype(torch.float64)
            return seen
        batches = iter(DataLoader(Of(get), num_workers=2))
        with torch.no_grad(), torch.autocast("cpu"):
            first = next(batches)
        first, list(batches), torch.is_grad_enabled(), torch.ones(1)
    """,
    "a-closed-image-and-a-read-only-sample": """
        from PIL import Image
        closed = Image.new("L", (2, 1))
        closed.close()
        data = Of(lambda s, i: np.asarray(Image.new("L", s.closed.size)), closed=closed)
        [batch.flags.writeable for batch in epochs(data, collate_fn=lambda batch: batch[0])[0]]
    """,
    "a-sampler-runs-ahead": """
        class Drawn(Sampler):
            def __iter__(self): return (int(torch.randint(6, ())) for _ in range(8))
        [(batch, torch.rand(1)) for batch in DataLoader(range(6), sampler=Drawn(), num_workers=2)]
    """,
    "persistent-workers-finish-an-abandoned-pass": """
        loader = DataLoader(Of(lambda s, i: torch.rand(1)), num_workers=1, persistent_workers=True)
        next(iter(loader)), list(loader), len(iter(loader))
    """,
    "a-pass-goes-on-after-an-error": """
        batches, seen = iter(DataLoader(Of(lambda s, i: 6 // (i - 2)), num_workers=2)), []
        for _ in range(6):
            try: seen.append(next(batches))
            except ZeroDivisionError: seen.append(None)
        seen
    """,
    "images-are-copied-when-drawn-on": """
        from PIL import Image
        def paste(s, i): s.image.paste(9, (i, 0, i + 1, 1)); return np.array(s.image)
        def poke(s, i): s.image.load()[i, 0] = 9; return np.array(s.image)
        image = Image.new("L", (6, 1))
        [epochs(Of(get, image=image), workers=n) for get in (paste, poke) for n in (1, 2)], np.array(image)
    """,
}

# Each writes to a block too large to be copied beforehand: at once, or first in a later batch.
WRITES = {
    "array": "s.a[0] += 1",
    "array-in-a-try": "try: np.add(s.a[0], 1, out=s.a[0])\n    except: pass",
    "array-through-a-tensor": "torch.from_numpy(s.a[0]).add_(1)",
    "array-through-data": "torch.as_tensor(s.a)[0].data.add_(1)",
    "tensor": "s.t[0] += 1",
    "tensor-through-data": "s.t.data[0].add_(1)",
    "tensor-through-an-array": "s.t[0].numpy()[:] += 1",
}


@pytest.fixture(autouse=True)
def end_the_oracles_workers(monkeypatch):
    """One that lived on would hold the browser's pipes open."""
    passes, begin = [], DataLoader._get_iterator
    monkeypatch.setattr(
        DataLoader, "_get_iterator", lambda loader: passes.append(begin(loader)) or passes[-1]
    )
    yield
    for one in passes:
        one._shutdown_workers()


@pytest.mark.parametrize("name", CASES)
def test_agrees_with_torch(name, tab):
    Case(name, PRELUDE + textwrap.dedent(CASES[name])).check(tab, "auto")


@pytest.mark.parametrize("name", WRITES)
def test_a_write_to_a_large_block_stays_in_its_worker(name, tab):
    source = f"""
def write(s):
    {WRITES[name]}
def get(s, i):
    s.calls += 1
    noise = torch.rand(1) + np.random.rand()
    if i >= s.first: write(s)
    return s.a[0, 0], s.t[0, 0], s.calls, noise
a, t = np.zeros((1200, 1000), "float32"), torch.zeros(1200, 1000)
[epochs(Of(get, a=a, t=t, calls=0, first=first), 1, persistent_workers=first > 0) for first in (0, 3)], a.sum(), t.sum()
"""
    Case(name, PRELUDE + source).check(tab, "auto")


def test_a_batch_that_requires_grad_is_refused(tab):
    source = PRELUDE + "epochs(TensorDataset(x(4) * 2))"
    assert (
        "RuntimeError" in reference(source.replace("x(4)", "torch.ones(4, requires_grad=True)"))["error"][0]
    )
    with pytest.raises(RemoteError, match="RuntimeError: A batch from a DataLoader worker requires grad"):
        tab.run(HELPERS + source)


def test_large_blocks_that_nobody_writes_are_copied_once_for_all(tab):
    source = """
a, t = np.zeros((2000, 1000), "float32"), torch.zeros(2000, 1000)
def places(s, i):
    s.counts[0] += 1
    torch.from_numpy(s.a[i]).mul(2), s.t[i].numpy() * 2, s.t.data[i]
    return float(s.a.ctypes.data), float(s.t.data_ptr())
first, _ = epochs(Of(places, a=a, t=t, counts=np.zeros(1)), 1, workers=4)
{(array.item(), tensor.item()) for array, tensor in first}
"""
    assert len(tab.run(PRELUDE + source)) == 1


@pytest.mark.parametrize(
    "kind", ["list", "tuple", "keyed", "lambda rows: collections.defaultdict(list, keyed(rows))"]
)
def test_a_long_container_costs_only_the_items_that_are_taken(kind, tab):
    source = f"""
import gc
class Row: pass
def keyed(rows): return dict(enumerate(rows))
def alive(s, i): return s.rows[i] and sum(type(found) is Row for found in gc.get_objects())
data = Of(alive, rows=({kind})([Row() for _ in range(1000)]))
next(iter(DataLoader(data, num_workers=2))).item()
"""
    assert tab.run(PRELUDE + source) == 1001


def test_an_interrupt_leaves_a_persistent_worker_no_half_copied_sample(tab):
    source = """
import sys
loader = DataLoader(Of(lambda s, i: s.rows[i]["ids"][0], rows=[{"ids": [i]} for i in range(300)]), 6, num_workers=1, persistent_workers=True)
def stop(frame, event, argument):
    if frame.f_code.co_name == "_fill": raise KeyboardInterrupt
batches = iter(loader)
sys.settrace(stop)
try: first = next(batches)
except KeyboardInterrupt: first = None
finally: sys.settrace(None)
first, next(iter(loader)).tolist()
"""
    assert tab.run(PRELUDE + source) == (None, [0, 1, 2, 3, 4, 5])
