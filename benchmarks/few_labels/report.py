"""Draw the race's tables and its plot from its rows: `python -m few_labels.report`.

Each table replaces what stands between `<!-- NAME -->` and `<!-- end -->` in docs/few-labels.md.
"""

import re

import pandas as pd
from few_labels.draws import FIELDS, SIZES
from few_labels.race import TABLE
from matplotlib.figure import Figure
from scipy.stats import ttest_1samp

PAGE = TABLE.parent.with_suffix(".md")
DRAW = ["corpus", "size", "way", "seed"]
NAMES = {
    "maskestra": "Maskestra",
    "tfidf": "TF-IDF",
    "embeddings": "Sentence embeddings",
    "setfit": "SetFit",
    "release": "Maskestra 0.1.0",
    "commonest": "The commonest label",
    "no-adapter": "Maskestra without its adapter",
    "no-checkpoint": "Maskestra without a checkpoint",
    "multilingual": "Maskestra with the multilingual checkpoint",
}
QUICK_PEERS, SLOW_PEERS = ["tfidf", "embeddings"], ["setfit", "release"]


def kappas(rows):
    """A row for each draw of the six corpora, and a column for each method."""
    return rows[rows.corpus.isin(FIELDS)].pivot(index=DRAW, columns="method", values="kappa")


def markdown(frame):
    """The frame's index is its first column."""
    lines = [[frame.index.name or "", *frame.columns], ["---"] * (1 + len(frame.columns))]
    for name, *cells in frame.itertuples():
        cells = ["" if pd.isna(x) else f"{x:.1f}" if isinstance(x, float) else x for x in cells]
        lines.append([NAMES.get(name, name), *cells])
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def means(rows):
    """The lead is over the better quick peer of each corpus."""
    by_corpus = kappas(rows).groupby(["size", "corpus"]).mean()
    table = by_corpus[["maskestra", *QUICK_PEERS, "commonest"]].copy()
    table["Lead over the better peer"] = table.maskestra - table[QUICK_PEERS].max(axis=1)
    return table.groupby("size").mean().T.rename_axis("Labels")


def corpora(rows):
    draws = kappas(rows)

    def cell(own):
        peer = own[QUICK_PEERS].mean().idxmax()
        is_clear = ttest_1samp(own.maskestra - own[peer], 0).pvalue < 0.05
        return f"{own.maskestra.mean():.1f} ({own[peer].mean():.1f}){' †' * int(is_clear)}"

    return (
        draws.groupby(["corpus", "size"])
        .apply(cell)
        .unstack()
        .loc[list(FIELDS)]
        .rename_axis("Labels")
    )


def slow(rows):
    """Every method on the one draw that the slow peers had."""
    methods = ["maskestra", *QUICK_PEERS, *SLOW_PEERS]
    draws = kappas(rows).dropna(subset=SLOW_PEERS)[methods].droplevel(["way", "seed"])
    tables = []
    for size, own in draws.groupby("size"):
        table = own.droplevel("size").loc[list(FIELDS)].T.astype(float)
        table.loc["Lead over the best peer"] = table.loc["maskestra"] - table[1:].max()
        table["Mean"] = table.mean(axis=1)
        tables.append(markdown(table.rename_axis(f"{size} labels")))
    return "\n".join(tables)


def gain_of(method):
    """The table of a variant's κ less the default's, on the draws that both had."""

    def table(rows):
        draws = kappas(rows).dropna(subset=[method])
        gains = (draws[method] - draws.maskestra).groupby("corpus")
        marks = gains.apply(lambda own: " †" * int(ttest_1samp(own, 0).pvalue < 0.05))
        cells = gains.mean().map("{:+.1f}".format) + marks
        cells = cells[list(FIELDS)].to_frame("Change in κ").T
        return cells.assign(Mean=f"{gains.mean().mean():+.1f}").rename_axis(None)

    return table


def intervals(rows):
    own = rows[(rows.method == "maskestra") & rows.corpus.isin(FIELDS)].copy()
    own["Holds, in 100"] = 100.0 * own.unused_kappa.between(own.low, own.high)
    own["Width"] = own.high - own.low
    own["Bootstrap's width"] = own.bootstrap
    own["Folds' κ less the truth"] = own.fold_kappa - own.unused_kappa
    kinds = {
        "All draws": own,
        "Ten labelled dialogues or more": own[own.dialogues >= 10],
        "Two to nine": own[own.dialogues.between(2, 9)],
        "One": own[own.dialogues == 1],
    }
    table = pd.DataFrame({name: part.iloc[:, -4:].mean() for name, part in kinds.items()}).T
    table.insert(0, "Draws", [len(part) for part in kinds.values()])
    return table


def chinese(rows):
    own = rows[rows.corpus == "crosswoz"].pivot(index="method", columns="seed", values="kappa")
    order = [method for method in NAMES if method in own.index]
    return own.add_prefix("Seed ").assign(Mean=own.mean(axis=1)).loc[order].rename_axis(None)


TABLES = {
    "means": means,
    "corpora": corpora,
    "slow": slow,
    "no-adapter": gain_of("no-adapter"),
    "pretrained": gain_of("pretrained"),
    "intervals": intervals,
    "chinese": chinese,
}


def filled(page, rows):
    def table(match):
        made = TABLES[match[1]](rows)
        text = made if isinstance(made, str) else markdown(made)
        return f"<!-- {match[1]} -->\n{text}\n<!-- end -->"

    return re.sub(r"(?s)<!-- (?!end)(\S+) -->.*?<!-- end -->", table, page)


def plot(rows, path):
    """Lines for the methods that had every draw, and points for those that had one."""
    figure = Figure((7, 4), layout="constrained")
    axes = figure.subplots()
    by_size = kappas(rows).groupby("size").mean()
    styles = {"maskestra": "o-", "tfidf": "s-", "embeddings": "^-", "setfit": "D:", "release": "v:"}
    for method, style in styles.items():
        own = by_size[method].dropna()
        label = NAMES[method] + ", one draw" * (method in SLOW_PEERS)
        axes.plot(own.index, own, style, label=label, linewidth=3 if method == "maskestra" else 1.5)
    axes.axhline(0, color="grey", linewidth=1, linestyle="--", label=NAMES["commonest"])
    axes.set_xscale("log")
    axes.set_xticks(SIZES, [f"{size:,}" for size in SIZES])
    axes.set_xticks([], minor=True)
    axes.set(xlabel="labelled utterances", ylabel="test κ x 100, mean of six corpora")
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 0.06))
    figure.savefig(path, dpi=110)


def main():
    rows = pd.read_csv(TABLE)
    PAGE.write_text(filled(PAGE.read_text("utf-8"), rows), "utf-8")
    plot(rows, TABLE.with_suffix(".png"))


if __name__ == "__main__":
    main()
