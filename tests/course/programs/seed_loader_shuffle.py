# A seeded shuffle and a seeded split give the book's batches.
import torch
from torch.utils.data import DataLoader, TensorDataset, random_split

data = TensorDataset(torch.arange(10))
torch.manual_seed(7)
loader = DataLoader(data, batch_size=4, shuffle=True)
for _epoch in range(2):
    print([batch.tolist() for (batch,) in loader])
train, valid = random_split(data, [7, 3], generator=torch.Generator().manual_seed(1))
print(list(train.indices), list(valid.indices))
