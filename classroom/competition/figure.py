"""Draws the leaderboard for the class."""

import pandas as pd
from matplotlib.figure import Figure

from gradframe_nb.course import BLUE, GREY


def leaderboard_figure(board: pd.DataFrame) -> Figure:
    """The two rankings joined by lines, and each entry's gap to the leader."""
    figure = Figure(figsize=(10, 1.6 + 0.3 * len(board)), layout="constrained")
    ranks, gaps = figure.subplots(1, 2, width_ratios=[1, 2])
    places = range(1, len(board) + 1)
    before = board["random split's rank"].rank(method="first")
    for start, end in zip(before, places):
        ranks.plot([0, 1], [start, end], "o-", color=BLUE if end < start else GREY)
    ranks.set_xticks([0, 1], ["random split", "future"])
    ranks.set(yticks=places, ylabel="place", xlim=(-0.2, 1.2), title="Who moved?")

    gaps.axvline(0, color=GREY, linewidth=0.8)
    gaps.errorbar(
        board.behind, places, xerr=board.high - board.behind, fmt="o", color=BLUE
    )
    names = [name if len(name) <= 40 else f"{name[:39]}…" for name in board.index]
    gaps.set_yticks(places, names, parse_math=False)
    gaps.set_xlabel("AUROC behind the leader, with paired 95% intervals")
    gaps.set_title("On the future")
    for ax in (ranks, gaps):
        ax.set_ylim(len(board) + 0.5, 0.5)
        ax.spines[["top", "right"]].set_visible(False)
    return figure
