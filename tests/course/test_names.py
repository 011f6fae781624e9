"""`names.txt` has the names that at least two of twenty public PyTorch courses use, the commonest first."""

from pathlib import Path

NAMES = (Path(__file__).parent / "names.txt").read_text().split()

UNRESOLVED = """
    import functools, torchvision
    optimizer = torch.optim.SGD([torch.ones(1)], 0.1)
    owners = {
        "torch": [torch],
        "torchvision": [torchvision],
        # The census knew only the attribute's name, so these also cover what tensors and optimisers come with.
        "Tensor": [torch.ones(2), torch.ones(2).max(0)],
        "Module": [nn.Module()],
        "Optimizer": [optimizer, torch.optim.lr_scheduler.StepLR(optimizer, 1)],
    }
    def resolves(owner, path):
        try:
            functools.reduce(getattr, path, owner)
        except AttributeError:
            return False
        return True
    paths = {name: name.split(".") for name in names}
    [name for name, (first, *rest) in paths.items() if not any(resolves(owner, rest) for owner in owners[first])]
"""


def test_every_name_that_courses_use_resolves(tab):
    assert tab.run(UNRESOLVED, names=[*NAMES, "torch.no_such_name"]) == ["torch.no_such_name"]
