"""Processes that take turns in this one.

All start from one snapshot, and share its large tensors and arrays. Memory cannot be copied at the moment of a
write, so a process that writes to one starts again with copies, and repeats what it has done so far.
"""

import contextlib
import io
import itertools
import random
import sys
from collections.abc import Callable
from typing import Any

from .. import Generator, Tensor, get_rng_state, keep_alive, set_rng_state
from . import modes
from .buffers import Buffers, key_of
from .objects import Copier
from .writes import Refused, WriteWatch

COPIED_BYTES = 2**22
"""Each process has its own copies of the smallest blocks, up to this much."""

Job = Callable[[Any], Any]
"""It is given the process's copy of the snapshot's object."""


class Snapshot:
    """`root` and all that it reaches, as they are now, for `count` processes."""

    def __init__(self, root: Any, count: int) -> None:
        buffers = Buffers(may_share=count > 1)
        copier = Copier(buffers, follows_code=True)
        self._root, self._variables = copier(root), copier.variables
        self._pairs = copier.pairs()
        self.modes = modes.present()
        self._has_one_user = count == 1
        if self._has_one_user:
            copier.lend_to_lazy_items(self._pairs)
        # What a process has read from a file cannot be read again.
        self.may_share = not (self._has_one_user or copier.shares_a_stream)
        pairs = sorted(buffers.blocks.values(), key=lambda pair: pair[1].nbytes) if self.may_share else []
        totals = itertools.accumulate(block.nbytes for _, block in pairs)
        self._shared = {
            key_of(pair[1]): pair for pair, total in zip(pairs, totals, strict=True) if total > COPIED_BYTES
        }
        self.may_share &= bool(self._shared) or buffers.has_images

    def copy(self, *, sharing: bool) -> tuple[Any, dict[Any, Any]]:
        """The object, and the values of the variables."""
        if self._has_one_user:
            return self._root, self._variables
        copier = Copier(Buffers(self._shared if sharing else (), may_share=sharing))
        root = copier(self._root)
        variables = {variable: copier(value) for variable, value in self._variables.items()}
        copier.lend_to_lazy_items((original, copier.copy_so_far(twin)) for original, twin in self._pairs)
        return root, variables

    def run_in_place(self, job: Job) -> Any:
        """For jobs that change nothing and draw nothing, and so need no process."""
        return job(self._root)

    def watch(self) -> WriteWatch:
        return WriteWatch(
            {key: block for key, (_, block) in self._shared.items() if isinstance(block, Tensor)}
        )

    def undo_writes(self) -> None:
        for original, block in self._shared.values():
            block[...] = original


class Process:
    """Runs jobs on its own copy of a snapshot, with its own random numbers."""

    def __init__(self, snapshot: Snapshot, seed: int, numpy_seed: list[int]) -> None:
        self._snapshot, self._seed, self._numpy_seed = snapshot, seed, numpy_seed
        self._has_started = False
        self._watch = snapshot.watch() if snapshot.may_share else None
        self._done: list[Job] = []

    def run(self, job: Job) -> Any:
        if not self._has_started:
            self._start()
        if (watch := self._watch) is None:
            return self._take_turn(job)
        try:
            result = self._take_turn(job)
        except (Exception, Refused):
            if not watch.saw_write:
                self._done.append(job)
                raise
        if not watch.saw_write:
            self._done.append(job)
            return result
        self._stop_sharing(undo=watch.memory_changed)
        return self._take_turn(job)

    def _stop_sharing(self, *, undo: bool) -> None:
        if undo:
            self._snapshot.undo_writes()
        done, self._done, self._watch = self._done, [], None
        self._start()
        with contextlib.redirect_stdout(io.StringIO()):
            for job in done:
                # Its error, if any, has been reported.
                with contextlib.suppress(Exception):
                    self._take_turn(job)

    def _start(self) -> None:
        self._root, self._variables = self._snapshot.copy(sharing=self._watch is not None)
        self._torch_state = keep_alive(Generator().manual_seed(self._seed).get_state())
        self._python_state = random.Random(self._seed).getstate()
        self._numpy_state: Any = None
        self._modes = self._snapshot.modes
        self._has_started = True

    def _take_turn(self, job: Job) -> Any:
        numpy = sys.modules.get("numpy")
        self._switch_process(numpy, entering=True)
        try:
            return job(self._root)
        finally:
            self._switch_process(numpy, entering=False)

    def _switch_process(self, numpy: Any, *, entering: bool) -> None:
        """The Stop button knows this by its name, and waits for it."""
        if self._watch and not entering:
            self._watch.end()
        self._exchange_state(numpy)
        if self._watch and entering:
            self._watch.begin()

    def _exchange_state(self, numpy: Any) -> None:
        for variable, value in self._variables.items():
            self._variables[variable] = variable.exchange(value)
        self._modes = modes.exchange(self._modes)
        torchs, pythons = self._torch_state, self._python_state
        self._torch_state, self._python_state = keep_alive(get_rng_state()), random.getstate()
        set_rng_state(torchs)
        random.setstate(pythons)
        if numpy:
            self._exchange_numpy_state(numpy.random)

    def _exchange_numpy_state(self, generator: Any) -> None:
        """`set_state` is slow, so it is kept for when a normal number has been drawn and not yet given out."""
        state = generator.get_state(legacy=False)
        ours, self._numpy_state = self._numpy_state, (generator.get_bit_generator(), state)
        if ours is None:
            generator.set_bit_generator(generator.MT19937(0))
            generator.seed(generator.SeedSequence(self._numpy_seed).generate_state(4))
            return
        generator.set_bit_generator(ours[0])
        if ours[1]["has_gauss"]:
            generator.set_state(ours[1])
