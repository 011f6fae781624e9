# The usual image classifier loop, on eight tiny pictures.
import numpy as np
import torch
import torch.nn as nn
import torch.nn.functional as F
import torch.optim as optim


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(1, 3, kernel_size=3)
        self.fc = nn.Linear(27, 2)

    def forward(self, x):
        x = F.max_pool2d(F.relu(self.conv(x)), 2)
        return F.log_softmax(self.fc(torch.flatten(x, 1)), dim=1)


rs = np.random.RandomState(2)
net = Net()
net.load_state_dict(
    {
        k: torch.from_numpy(rs.uniform(-0.3, 0.3, tuple(v.shape)).astype("float32"))
        for k, v in net.state_dict().items()
    }
)
images = torch.from_numpy(rs.rand(8, 1, 8, 8).astype("float32"))
labels = torch.tensor([0, 1] * 4)
opt = optim.SGD(net.parameters(), lr=0.1, momentum=0.9)
for epoch in range(4):
    opt.zero_grad()
    loss = F.nll_loss(net(images), labels)
    loss.backward()
    opt.step()
    print(f"epoch {epoch} loss {loss.item():.4f}")
net.eval()
with torch.no_grad():
    _, guess = torch.max(net(images).data, 1)
print((guess == labels).sum().item(), "of", labels.size(0))
