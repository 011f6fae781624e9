"""timm, unmodified, held to itself on the desktop."""

import huggingface_hub
import pytest

START = (
    "import timm, timm.data, timm.optim, timm.scheduler, timm.utils, inspect, random\ntorch.manual_seed(0)\n"
)
STEP = """
model = timm.create_model(name, num_classes=5, drop_path_rate=0.2, **settings)
optimizer = timm.optim.create_optimizer_v2(model, "sgd", lr=0.01, weight_decay=0.1, layer_decay=0.8)
images = torch.randn(4, 3, 64, 64)
loss = F.cross_entropy(model(images), torch.arange(4))
loss.backward()
optimizer.step()
loss, [p.grad.norm() for p in model.parameters()], model.eval()(images)
"""
OPTIMISERS = """
found = {}
for name in names:
    for foreach in None, True:
        torch.manual_seed(0), random.seed(0)
        model = nn.Sequential(nn.Linear(6, 5), nn.Tanh(), nn.Linear(5, 2))
        if foreach and "foreach" not in inspect.signature(timm.optim.get_optimizer_class(name, False)).parameters:
            continue
        optimizer = timm.optim.create_optimizer_v2(model, name, lr=0.01, weight_decay=0.01, foreach=foreach)
        for _ in range(3):
            optimizer.zero_grad()
            model(torch.randn(4, 6)).square().sum().backward(create_graph=name == "adahessian")
            optimizer.step()
        found[name, foreach] = list(model.state_dict().values())
found
"""
SOURCES = {
    "features": """
model = timm.create_model("test_resnet", features_only=True, out_indices=(1, 3)).eval()
vit = timm.create_model("test_vit", features_only=True, dynamic_img_size=True).eval()
images = torch.randn(1, 3, 32, 32)
model.feature_info.channels(), model(images), vit(images)""",
    "transforms": """
from PIL import Image
picture = Image.fromarray(np.random.RandomState(0).randint(0, 256, (50, 70, 3), "uint8"))
random.seed(0), np.random.seed(0)
settings = {}, {"is_training": True}, {"is_training": True, "auto_augment": "rand-m9-n3", "re_prob": 1, "re_mode": "pixel"}
batch = torch.stack([timm.data.create_transform(32, **one)(picture) for one in settings for _ in range(2)])
batch, timm.data.Mixup(0.8, 1.0, num_classes=6)(batch.clone(), torch.arange(6))""",
    "schedules-and-averages": """
model = nn.Linear(2, 2)
average, rates = timm.utils.ModelEmaV3(model, 0.9), []
for kind in "cosine", "tanh", "step", "poly":
    optimizer = timm.optim.create_optimizer_v2(model, "adamw", lr=0.1)
    schedule, _ = timm.scheduler.create_scheduler_v2(optimizer, kind, 5, 2, warmup_epochs=1, noise=0.5)
    for epoch in range(5):
        model(torch.ones(2)).sum().backward()
        optimizer.step(), schedule.step(epoch), average.update(model)
        rates.append(optimizer.param_groups[0]["lr"])
rates, average.module.state_dict()""",
}


@pytest.mark.parametrize(
    ("name", "settings", "backend"),
    [
        ("test_resnet", {}, "cpu"),
        ("test_efficientnet", {}, "cpu"),
        ("test_convnext", {}, "cpu"),
        ("test_vit", {"img_size": 64, "depth": 2}, "webgpu"),
    ],
)
def test_a_seeded_model_takes_the_same_step(agree, name, settings, backend):
    agree(START + STEP, backend, name=name, settings=settings)


def test_its_own_optimisers(agree):
    names = "adabelief adafactorbv adamp adamwlegacy adan adopt cadamw lamb lars lion madgrad nadamw rmsproptf sgdw"
    agree(START + OPTIMISERS, names=names.split())


@pytest.mark.parametrize("name", SOURCES)
def test_agrees(agree, name):
    agree(START + SOURCES[name])


def test_the_real_resnet18_sees_what_it_does_on_the_desktop(agree, hub):
    name = "timm/resnet18.a1_in1k"
    hub.publish(
        name, huggingface_hub.snapshot_download(name, allow_patterns=["config.json", "model.safetensors"])
    )
    source = """
from PIL import Image
model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
images = prepare(Image.effect_mandelbrot((300, 260), (-2, -1, 1, 1), 40).convert("RGB"))[None]
grey = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True, in_chans=1, num_classes=0).eval()
with torch.no_grad():
    found = model(images), grey(images[:, :1, :64, :64])
found"""
    agree(START + source)
