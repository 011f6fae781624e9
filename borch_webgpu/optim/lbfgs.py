"""Limited-memory BFGS (Nocedal, 1980)."""

from collections.abc import Callable
from typing import Any

from .. import Tensor, cat, no_grad, view_as_real
from ._fused import check_options, evaluate, options_from
from ._line_search import Probe, WolfeSearch
from .optimizer import Optimizer, Params


def _real(values: Tensor) -> Tensor:
    return view_as_real(values) if values.is_complex() else values


class LBFGS(Optimizer):
    """A quasi-Newton method over all parameters as one vector. A step calls its closure many times."""

    def __init__(
        self,
        params: Params,
        lr: float | Tensor = 1,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
    ) -> None:
        max_eval = max_iter * 5 // 4 if max_eval is None else max_eval
        names = "lr max_iter max_eval tolerance_grad tolerance_change history_size line_search_fn"
        defaults = options_from(locals(), names)
        check_options(defaults)
        super().__init__(params, defaults)
        if len(self.param_groups) != 1:
            raise ValueError("LBFGS doesn't support per-parameter options (parameter groups)")

    @property
    def _params(self) -> list[Tensor]:
        return self.param_groups[0]["params"]

    @no_grad()
    def step(self, closure: Callable[[], Any]) -> Any:  # type: ignore[override]
        group, state = self.param_groups[0], self.state[self._params[0]]
        if group["line_search_fn"] not in (None, "strong_wolfe"):
            raise RuntimeError("only 'strong_wolfe' is supported")
        last_eval = state.setdefault("func_evals", 0) + group["max_eval"]
        state.setdefault("n_iter", 0)
        first_loss, grad = self._measure(closure)
        loss, tolerance = float(first_loss), group["tolerance_change"]
        for remaining in reversed(range(group["max_iter"])):
            if grad.abs().max() <= group["tolerance_grad"]:
                break
            state["n_iter"] += 1
            direction = state["d"] = self._direction(grad)
            step = float(group["lr"]) * (min(1, 1 / float(grad.abs().sum())) if state["n_iter"] == 1 else 1)
            state.update(t=step, prev_flat_grad=grad, prev_loss=loss)
            start = Probe(0, loss, float(grad.dot(direction)), grad)
            if start.slope > -tolerance:
                break
            if group["line_search_fn"]:
                step, loss, _, grad = self._search(closure, start, last_eval - state["func_evals"])
                state["t"] = step
            self._move(step, direction)
            if remaining and not group["line_search_fn"]:
                measured, grad = self._measure(closure)
                loss = float(measured)
            has_stalled = abs(loss - start.loss) < tolerance or (direction * step).abs().max() <= tolerance
            if has_stalled or state["func_evals"] >= last_eval:
                break
        return first_loss

    def _measure(self, closure: Callable[[], Any]) -> tuple[Any, Tensor]:
        """The loss, and all gradients as one vector."""
        loss = evaluate(closure)
        self.state[self._params[0]]["func_evals"] += 1
        grads = [
            one.new_zeros(one.shape) if one.grad is None else one.grad.to_dense() for one in self._params
        ]
        return loss, cat([_real(grad).reshape(-1) for grad in grads])

    def _move(self, step: float, direction: Tensor) -> None:
        targets = list(map(_real, self._params))
        for target, piece in zip(targets, direction.split([one.numel() for one in targets]), strict=True):
            target.add_(piece.view(target.shape), alpha=step)

    def _direction(self, grad: Tensor) -> Tensor:
        """The two-loop recursion, after the last move has been added to the history."""
        state = self.state[self._params[0]]
        if state["n_iter"] == 1:
            state.update(old_dirs=[], old_stps=[], ro=[], H_diag=1)
            return -grad
        histories: tuple[list[Tensor], ...] = state["old_dirs"], state["old_stps"], state["ro"]
        change, move = grad - state["prev_flat_grad"], state["d"] * state["t"]
        curvature = change.dot(move)
        if curvature > 1e-10:
            for history, newest in zip(histories, (change, move, 1 / curvature), strict=True):
                history.append(newest)
                del history[: -self.param_groups[0]["history_size"]]
            state["H_diag"] = curvature / change.dot(change)
        records = list(zip(*histories, strict=True))
        direction, shares = -grad, []
        for change, move, inverse in reversed(records):
            shares.append(move.dot(direction) * inverse)
            direction.addcmul_(change, shares[-1], value=-1)
        direction *= state["H_diag"]
        for change, move, inverse in records:
            direction.addcmul_(move, shares.pop() - change.dot(direction) * inverse)
        return direction

    def _search(self, closure: Callable[[], Any], start: Probe, budget: int) -> Probe:
        state = self.state[self._params[0]]
        direction, origins = state["d"], [parameter.clone() for parameter in self._params]

        def probe(step: float) -> Probe:
            self._move(step, direction)
            loss, grad = self._measure(closure)
            for parameter, origin in zip(self._params, origins, strict=True):
                parameter.copy_(origin)
            return Probe(step, float(loss), float(grad.dot(direction)), grad)

        return WolfeSearch(probe, start, 1e-9 / float(direction.abs().max()), budget).find(state["t"])
