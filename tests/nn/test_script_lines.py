"""The lines around a model in a training script: `nn.utils`, speed switches and assertions."""

import pytest
from harness import Case
from harness.tab import RemoteError

LAYER = "torch.manual_seed(0); m = nn.Linear(5, 3); t = x(2, 5); U = nn.utils\n"
TRAINED = (
    LAYER
    + "m.scalar = nn.Parameter(torch.tensor(2.)); m.unused = nn.Parameter(torch.ones(1)); (m(t) * m.scalar).sum().backward()\n"
)
GRADS = ", [p.grad for p in m.parameters()]"
REPARAMETRISED = (
    "; y = m(t) + m(t); print(m); grads(y, *m.parameters()), copy.deepcopy(m.state_dict()), m.eval()(t), "
)
COMPLAINT = "def complaint(*args, **options):\n    try: torch.testing.assert_close(*args, **options)\n    except AssertionError as error: return str(error)\n"

CASES = [
    *(Case(f"clip-{args}", TRAINED + f"U.clip_grad_norm_(m.parameters(), {args})" + GRADS) for args in ("0.5", "100", "1, 1", "1, 'inf'")),
    Case("clip-nothing", LAYER + "U.clip_grad_norm_(m.parameters(), 1)"),
    Case("clip-value", TRAINED + "U.clip_grad_value_(m.parameters(), 0.5)" + GRADS),
    Case("vector", LAYER + "v = U.parameters_to_vector(m.parameters()); U.vector_to_parameters(v * 2, m.parameters()); v, m(t)"),
    Case("weight-norm", LAYER + "U.weight_norm(m)" + REPARAMETRISED + "U.remove_weight_norm(m).state_dict()"),
    Case("spectral-norm", LAYER + "U.spectral_norm(m)" + REPARAMETRISED + "U.remove_spectral_norm(m).state_dict()"),
    *(Case(f"parametrized-{name}", LAYER + f"U.parametrizations.{name}(m)" + REPARAMETRISED + "U.parametrize.remove_parametrizations(m, 'weight').state_dict(), repr(m)") for name in ("weight_norm", "spectral_norm")),
    Case("own-parametrization", LAYER + "U.parametrize.register_parametrization(m, 'weight', nn.Tanh())" + REPARAMETRISED),
    Case("speed-switches", LAYER + """
import torch.backends.cudnn as cudnn
from torch.cuda.amp import GradScaler, autocast
cudnn.benchmark = False; torch.backends.cuda.matmul.allow_tf32 = False; torch.cuda.manual_seed_all(0); torch.cuda.empty_cache()
fast, scaler, optimizer = nn.DataParallel(torch.compile(backend="eager")(m)), GradScaler(), torch.optim.SGD(m.parameters(), 0.1)
with autocast():
    scaler.scale(fast(t).sum()).backward()
scaler.unscale_(optimizer); scaler.step(optimizer); scaler.update()
torch.jit.trace(m, t)(t), torch.cuda.is_available(), torch.backends.mps.is_available(), torch.accelerator.is_available(), torch.cuda.device_count(), torch.cuda.memory_allocated(), torch.version.cuda, torch.distributed.is_initialized(), torch.__version__ >= "2.2", torch.__version__ < (1, 9)"""),
    Case("cuda-is-absent", "nn.Linear(1, 1).cuda()", raises=5),
    Case("assert-close", COMPLAINT + "a = torch.tensor([[1., 2.], [3., 4.]]); complaint({'a': [a, 1]}, {'a': [a + 1e-7, 1]}), complaint(a, a * torch.tensor([1, 2])), complaint(a, a[0]), complaint(a, a.double()), complaint(1., 2.), complaint(a, a + 1, rtol=0, atol=2), complaint(a.long(), a.long() * 2)"),
]  # fmt: skip


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_torch(case, tab, backend):
    case.check(tab, backend)


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        ("distributed.init_process_group('gloo')", "one process"),
        ("multiprocessing.spawn(print)", "cannot start processes"),
        ("jit.load('model.pt')", "compiler"),
        ("export.export(None)", "compiler"),
        ("hub.load('owner/repo', 'model')", "GitHub"),
        ("sparse.spsolve(None, None)", "dense"),
        ("nested.nested_tensor([])", "rectangular"),
        ("quantization.quantize_dynamic(None)", "quantised"),
        ("autograd.forward_ad.dual_level()", "reverse mode"),
    ],
)
def test_what_a_tab_cannot_do_says_why(call, reason, tab):
    with pytest.raises(RemoteError) as caught:
        tab.run(f"torch.{call}")
    assert reason in caught.value.message


def test_clipping_a_spent_generator_warns(tab):
    with pytest.raises(RemoteError, match="empty generator"):
        tab.run("""
            import warnings
            warnings.simplefilter("error")
            parameters = nn.Linear(1, 1).parameters()
            torch.optim.SGD(parameters)
            nn.utils.clip_grad_norm_(parameters, 1)""")


def test_an_op_can_warn(tab):
    assert tab.run("""
        import warnings
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            loss = F.mse_loss(torch.ones(3, 1), torch.zeros(3))
        loss.item(), [(w.category.__name__, w.filename, str(w.message)[:19]) for w in caught]
    """) == (1.0, [("UserWarning", "<case>", "Using a target size")])
