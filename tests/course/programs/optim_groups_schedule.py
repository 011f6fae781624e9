# Two learning rates, a step schedule and gradient clipping.
import torch
from torch import nn
from torch.optim.lr_scheduler import StepLR

body = nn.Parameter(torch.tensor([3.0, -4.0]))
head = nn.Parameter(torch.tensor([1.0]))
opt = torch.optim.AdamW([{"params": [body], "lr": 0.01}, {"params": [head], "weight_decay": 0.0}], lr=0.2)
schedule = StepLR(opt, step_size=2, gamma=0.5)
for _epoch in range(4):
    opt.zero_grad(set_to_none=True)
    (body.pow(2).sum() + (head - 5).pow(2).sum()).backward()
    size = nn.utils.clip_grad_norm_([body, head], max_norm=1.0)
    opt.step()
    schedule.step()
    print(f"{float(size):.4f}", [f"{g['lr']:.4f}" for g in opt.param_groups])
print(body.data, head.data)
