"""Training in Firefox, whose WebGPU and JSPI are not Chromium's."""

from harness.browsers import needs_firefox

LESSON = """
import torch, numpy, torchvision
torch.set_backend("webgpu")
torch.manual_seed(0)
mnist = torchvision.datasets.MNIST("data", train=False, download=True)
x, y = mnist.data[:64, None] / 255, mnist.targets[:64]
net = torch.nn.Sequential(torch.nn.Conv2d(1, 4, 4, 4), torch.nn.ReLU(), torch.nn.Flatten(), torch.nn.Linear(196, 10))
optimizer, losses = torch.optim.Adam(net.parameters(), 0.03), []
for _ in range(8):
    loss = torch.nn.functional.cross_entropy(net(x), y)
    optimizer.zero_grad(); loss.backward(); optimizer.step(); losses.append(loss.item())
torch.save(net.state_dict(), "net.pt")
print(torch.backend()[:6], losses[-1] < losses[0] / 2, len(torch.load("net.pt")), numpy.asarray(y)[0])
"""


@needs_firefox
def test_trains_on_webgpu_in_firefox(browse, host):
    with browse(host.url, browser="firefox") as lab:
        assert "Firefox" in lab.page.evaluate("navigator.userAgent")
        assert lab.open().run(LESSON).endswith("webgpu True 4 7")
