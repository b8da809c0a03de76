"""The tables of the "book:NAME" cases, rebuilt from `load_data` because they may not be committed.

`python book_tables.py FOLDER` writes them out for make_cases.R.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from brmslike.datasets import load_data


def z_score(x):
    return (x - x.mean()) / x.std()


def sorted_position(labels):
    return pd.factorize(labels, sort=True)[0] + 1


def dinosaurs(d):
    return {"prop_mass": d.mass / d.groupby("sp_id").mass.transform("max"), "age": d.age, "species": d.sp_id}


def one_dinosaur(d):
    d = d[d.sp_id == 1]
    return {"prop_mass": d.mass / d.mass.max(), "age": d.age}


def divorce(d):
    return {"d": z_score(d.Divorce), "m": z_score(d.Marriage), "a": z_score(d.MedianAgeMarriage)}


def laffer(d):
    return z_score(d).assign(tax_rate2=lambda t: t.tax_rate**2)


def nettle_std(d):
    return {
        "lang_per_cap_std": z_score(np.log(d["num.lang"] / d["k.pop"])),
        "mean_growing_std": z_score(d["mean.growing.season"]),
        "sd_growing_std": z_score(d["sd.growing.season"]),
    }


def rugged(d):
    d = d.dropna(subset="rgdppc_2000")
    log_gdp, share = np.log(d.rgdppc_2000), d.rugged / d.rugged.max()
    return {
        "log_gdp_std": log_gdp / log_gdp.mean(),
        "rugged_std_cent": share - share.mean(),
        "cid": np.where(d.cont_africa, "African", "Not African"),
    }


def tulips(d):
    return {
        "blooms_std": d.blooms / d.blooms.max(),
        "water_cent": d.water - 2,
        "shade_cent": d.shade - 2,
        "light_cent": 2 - d.shade,
        "bed": d.bed,
    }


def wines(d):
    return {
        "score_std": z_score(d.score),
        "judge_ind": sorted_position(d.judge),
        "wine_ind": sorted_position(d.wine),
        "red": d.flight,
        "wine_amer": d["wine.amer"],
        "judge_amer": d["judge.amer"],
    }


TABLES = {
    "cherry": ("cherry_blossoms", lambda d: d.dropna()[["doy", "temp"]].astype({"doy": int})),
    "dinosaurs": ("Dinosaurs", dinosaurs),
    "divorce": ("WaffleDivorce", divorce),
    "foxes": ("foxes", lambda d: d[["weight", "avgfood", "groupsize"]]),
    "foxes_std": ("foxes", lambda d: z_score(d[["weight", "avgfood", "groupsize", "area"]])),
    "laffer": ("Laffer", laffer),
    "nettle": ("nettle", lambda d: d[["num.lang", "k.pop", "area", "mean.growing.season", "sd.growing.season"]]),
    "nettle_std": ("nettle", nettle_std),
    "one_dinosaur": ("Dinosaurs", one_dinosaur),
    "rugged": ("rugged", rugged),
    "tulips": ("tulips", tulips),
    "wines": ("Wines2012", wines),
}
SOURCES = {name: source for name, (source, _) in TABLES.items()}


def book_table(name):
    """The table as plain columns; a case's "factors" still have to be declared."""
    source, build = TABLES[name]
    return pd.DataFrame(build(load_data(source))).reset_index(drop=True)


if __name__ == "__main__":
    for name in TABLES:
        book_table(name).to_csv(Path(sys.argv[1]) / f"{name}.csv", index=False)
