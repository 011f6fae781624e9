# A hand-written Dataset, default batching, and a collate function that pads.
import torch
from torch.utils.data import DataLoader, Dataset


class Words(Dataset):
    words = ["cab", "a", "bead", "dc", "e"]

    def __len__(self):
        return len(self.words)

    def __getitem__(self, i):
        return torch.tensor([ord(ch) - 96 for ch in self.words[i]]), i % 2


def pad(items):
    grid = torch.zeros(len(items), max(len(w) for w, _ in items), dtype=torch.long)
    for row, (w, _) in enumerate(items):
        grid[row, : len(w)] = w
    return grid, torch.tensor([label for _, label in items])


loader = DataLoader(Words(), batch_size=2, collate_fn=pad)
print(len(loader), len(loader.dataset))
for grid, labels in loader:
    print(grid.tolist(), labels)
print(next(iter(DataLoader(Words(), batch_size=1))))
