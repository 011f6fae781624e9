"""The command line that `ops.py` and `modules.py` share."""

import argparse
import re
import sys

import torch
from harness import Tab
from playwright.sync_api import sync_playwright


def parser(description):
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--backend", choices=["cpu", "webgpu"])
    parser.add_argument("--missing", action="store_true", help="list the entries that we do not offer")
    parser.add_argument("--most", type=int, help="samples to pick from each entry")
    parser.add_argument("--shard", default="0/1", help="K/N takes every Nth entry, from the Kth")
    parser.add_argument("--without", choices=["fusion", "replay"], action="append", default=[])
    return parser


def chosen(args, all_entries, label_of):
    first, step = map(int, args.shard.split("/"))
    return [info for info in all_entries() if re.search(args.pattern, label_of(info))][first::step]


def run(args, all_entries, label_of, offered, report):
    """Judges the entries that the command line chooses, and returns the count of each verdict."""
    torch.set_num_threads(1)
    entries = chosen(args, all_entries, label_of)
    with sync_playwright() as playwright:
        tab = Tab(playwright, timeout=900)
        for feature in args.without:
            tab.javascript(f"borch.tuning.{feature} = false")
        present = offered(tab, entries)
        if args.missing:
            print(*(label_of(info) for info in entries if info not in present))
            sys.exit()
        totals = report(tab, present, [args.backend] if args.backend else ["cpu", "webgpu"], args.most)
        replayed = tab.javascript("return borch.statistics().replayed_calls")
    share = totals["agrees"] / max(totals.total(), 1)
    print(f"{tab.backend}: {len(present)} of {len(entries)} entries, {dict(totals)}, {share:.2%} agree")
    print(f"{replayed} calls were replayed")
    return totals
