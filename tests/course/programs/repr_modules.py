# Printing a model, its parameters and its optimiser's settings.
import torch
from torch import nn


class Small(nn.Module):
    def __init__(self):
        super().__init__()
        self.eyes = nn.Sequential(
            nn.Conv2d(1, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2)
        )
        self.drop = nn.Dropout(0.25)
        self.head = nn.Linear(16, 3)


net = Small()
print(net)
for name, p in net.named_parameters():
    print(name, tuple(p.shape), p.requires_grad)
print(sum(p.numel() for p in net.parameters()))
print(nn.Parameter(torch.zeros(2)))
