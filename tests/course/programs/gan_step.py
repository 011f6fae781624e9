# One discriminator step and one generator step with a transposed convolution.
import numpy as np
import torch
from torch import nn

rs = np.random.RandomState(3)
G = nn.Sequential(
    nn.ConvTranspose2d(2, 3, 2, bias=False),
    nn.BatchNorm2d(3),
    nn.ReLU(True),
    nn.ConvTranspose2d(3, 1, 4, 2, 1),
    nn.Tanh(),
)
D = nn.Sequential(nn.Conv2d(1, 2, 4, 2, 1), nn.LeakyReLU(0.2, inplace=True), nn.Conv2d(2, 1, 2), nn.Sigmoid())
for p in [*G.parameters(), *D.parameters()]:
    p.data.copy_(torch.tensor(rs.uniform(-0.6, 0.6, tuple(p.shape)), dtype=torch.float32))
opt_g, opt_d = (torch.optim.Adam(m.parameters(), lr=0.01, betas=(0.5, 0.999)) for m in (G, D))
real = torch.tensor(rs.uniform(-1, 1, (3, 1, 4, 4)), dtype=torch.float32)
noise = torch.tensor(rs.randn(3, 2, 1, 1), dtype=torch.float32)
bce = nn.BCELoss()
for _ in range(2):
    fake = G(noise)
    D.zero_grad()
    loss_d = bce(D(real).view(-1), torch.ones(3)) + bce(D(fake.detach()).view(-1), torch.zeros(3))
    loss_d.backward()
    opt_d.step()
    G.zero_grad()
    loss_g = bce(D(fake).view(-1), torch.full((3,), 1.0))
    loss_g.backward()
    opt_g.step()
    print(f"D {loss_d.item():.4f} G {loss_g.item():.4f}")
