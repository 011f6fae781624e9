import pytest
from harness import Case

DATA = """
import collections, random
from torch.utils.data import *
torch.manual_seed(5)
pairs = TensorDataset(x(11, 3, grad=False), torch.arange(11))
def epochs(loader):
    return list(loader), list(loader), torch.rand(2)
"""

CASES = [
    Case(
        "shuffled",
        DATA
        + "loader = DataLoader(pairs, 4, shuffle=True, pin_memory=True); epochs(loader), len(loader), len(iter(loader))",
    ),
    Case(
        "own-generator",
        DATA
        + "epochs(DataLoader(pairs, 4, True, drop_last=True, generator=torch.Generator().manual_seed(1)))",
    ),
    Case("split", DATA + "[epochs(DataLoader(part, 3, True)) for part in random_split(pairs, [.7, .3])]"),
    Case("subset-by-tensor", DATA + "list(DataLoader(Subset(pairs, torch.tensor([4, -1, 2])), 2))"),
    Case(
        "samplers",
        DATA
        + "[epochs(s) for s in (RandomSampler(pairs, True, 40), RandomSampler(pairs, num_samples=25), SubsetRandomSampler([5, 6, 9]), WeightedRandomSampler([.1, 2, .5], 7), DistributedSampler(pairs, 3, 2))]",
    ),
    Case(
        "overridden-getitem-is-used",
        DATA
        + """
class Doubled(TensorDataset):
    def __getitem__(self, index):
        return super().__getitem__(index)[0] * 2
list(DataLoader(Subset(Doubled(*pairs.tensors), [3, 1, 2]), 2))""",
    ),
    Case(
        "batched-fetch",
        DATA
        + """
class Squares(Dataset):
    def __len__(self): return 5
    def __getitems__(self, indices): return [i * i for i in indices]
list(DataLoader(Squares(), 2))""",
    ),
    Case(
        "collates-containers",
        DATA
        + """
Point = collections.namedtuple('Point', 'x y')
batch = default_collate([{'p': Point(i, i / 2), 'n': np.ones(2, 'f') * i, 's': ('a', np.float32(i), i > 0)} for i in range(3)])
batch['p'].x, batch['p'].y, batch['n'], batch['s']""",
    ),
    Case(
        "unbatched-and-joined",
        DATA
        + "list(DataLoader(ConcatDataset([[np.ones(2)], [(1, 'a')]]), None)), (pairs + pairs)[-12], StackDataset(a=pairs, b=range(11))[3]",
    ),
    Case(
        "workers-have-their-own-seeds",
        DATA
        + """
class Noisy(Dataset):
    def __len__(self): return 7
    def __getitem__(self, index): return index, torch.rand(1), random.random(), get_worker_info().id
epochs(DataLoader(Noisy(), 2, True, num_workers=2))""",
    ),
    Case(
        "workers-share-a-stream",
        DATA
        + """
class Count(IterableDataset):
    def __iter__(self):
        info = get_worker_info()
        return iter(range(info.id, 9, 2) if info else range(9))
[list(DataLoader(Count(), 2, num_workers=n)) for n in (0, 2)]""",
    ),
    Case("ragged-samples", DATA + "list(DataLoader([torch.ones(2), torch.ones(3)], 2))", raises=True),
    Case("sample-is-none", DATA + "list(DataLoader([None]))", raises=True),
    Case("empty-shuffle", DATA + "DataLoader([], shuffle=True)", raises=True),
    Case("split-does-not-add-up", DATA + "random_split(pairs, [5, 5])", raises=True),
]


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_torch(case, tab, backend):
    case.check(tab, backend)


def test_a_batch_of_tensors_is_one_lookup_for_each(tab):
    source = """
        from torch._core.forwarding import runtime
        from torch.utils.data import *
        part, _ = random_split(TensorDataset(torch.ones(90, 3), torch.arange(90)), [80, 10])
        runtime.start_profile()
        list(DataLoader(part, 40))
        {time['op']: time['calls'] for time in runtime.stop_profile()['ops']}
    """
    calls = tab.run(source)
    assert calls["index"] == 4 and "stack" not in calls
