"""Data sets, and the samplers and the loader that turn them into batches."""

from ._collate import default_collate, default_convert
from ._fetcher import get_worker_info
from .dataloader import DataLoader
from .dataset import *
from .distributed import DistributedSampler
from .sampler import *
