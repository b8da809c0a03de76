"""Write the stand-ins in simulated/: `python data/simulate.py`.

Each has the real table's columns, types and size. Its values come from the generating model below.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

SEED = 2020


def foxes(rng: Generator) -> pd.DataFrame:
    """Area brings food, and food brings foxes. Food raises a fox's weight, and sharing it lowers it."""
    area = rng.normal(3, 0.9, 30).clip(1, 5.5)
    food = 0.15 + 0.19 * area + rng.normal(0, 0.09, 30)
    size = np.rint(6.5 * food - 0.8 + rng.normal(0, 0.6, 30)).clip(2, 8).astype(int)
    while missing := 116 - size.sum():
        size[rng.choice(np.flatnonzero(size > 2))] += np.sign(missing)
    groups = pd.DataFrame({"group": range(1, 31), "avgfood": food, "groupsize": size, "area": area})
    table = groups.loc[groups.index.repeat(size)].reset_index(drop=True)
    return table.assign(weight=rng.normal(4.1 + 3.8 * table.avgfood - 0.56 * table.groupsize, 1.05)).round(2)


def laffer(rng: Generator) -> pd.DataFrame:
    """Revenue levels off with the rate. One country lies far above the curve."""
    rate = np.sort(np.r_[0.5, 36 * rng.beta(4, 1.3, 28)])
    revenue = 3.5 * (1 - ((rate - 27) / 27) ** 2) + rng.normal(0, 0.9, 29) * np.sqrt(rate / 27)
    revenue[14] += 7
    return pd.DataFrame({"tax_rate": rate, "tax_revenue": revenue}).round(2)


def nettle(rng: Generator) -> pd.DataFrame:
    """A long growing season brings more languages per head, unless it is unreliable."""
    n = 74
    season, spread = 12 * rng.beta(1.8, 1.3, n), rng.gamma(2.6, 0.65, n)
    log_area = rng.normal(12.9, 1.3, n)
    people = np.exp(rng.normal(1.8 + 0.57 * log_area, 1.2))
    climate = 0.3 * season + 0.42 * spread - 0.11 * season * spread
    languages = np.exp(rng.normal(-2.6 + 0.5 * np.log(people) + climate, 0.7))
    return pd.DataFrame(
        {
            "country": [f"Country {i + 1}" for i in range(n)],
            "num.lang": 1 + rng.poisson(languages),
            "area": np.exp(log_area).astype(int),
            "k.pop": people.astype(int),
            "num.stations": 1 + rng.poisson(rng.gamma(1, 37, n)),
            "mean.growing.season": season,
            "sd.growing.season": spread,
        }
    ).round(2)


def wines(rng: Generator) -> pd.DataFrame:
    """Nine judges score ten white and ten red wines. Judges differ more than wines do."""
    names = np.array([f"{letter}{flight}" for flight in (1, 2) for letter in "ABCDEFGHIJ"])
    flight, judge, glass = np.indices((2, 9, 10)).reshape(3, -1)
    wine = 10 * flight + glass
    wine_amer = np.concatenate([rng.permutation(10) < 6 for _ in range(2)])[wine].astype(int)
    judge_amer = (rng.permutation(9) < 5)[judge].astype(int)
    mean = 14.2 + rng.normal(0, 1.3, 9)[judge] + rng.normal(0, 0.7, 20)[wine] + 0.6 * judge_amer - wine_amer * flight
    return pd.DataFrame(
        {
            "judge": [f"Judge {i + 1}" for i in judge],
            "flight": np.where(flight, "red", "white"),
            "wine": names[wine],
            "score": (np.round(2 * rng.normal(mean, 2.2)) / 2).clip(0, 20),
            "wine.amer": wine_amer,
            "judge.amer": judge_amer,
        }
    )


def cherry_blossoms(rng: Generator) -> pd.DataFrame:
    """A warm March brings early blossom. Early dates are patchy, and both ends lack temperatures."""
    year = np.arange(801, 2016)
    n = len(year)
    drift = np.convolve(rng.normal(size=n + 39), np.hanning(40), "valid")
    temp = 6.1 + 0.62 * drift / drift.std()
    margin = 0.5 + rng.gamma(4, 0.3, n) * (2016 - year) / n
    doy = np.rint(rng.normal(123 - 3 * temp, 6))
    table = pd.DataFrame(
        {"year": year, "doy": doy, "temp": temp, "temp_upper": temp + margin, "temp_lower": temp - margin}
    )
    table.loc[rng.random(n) > (year - 680) / 1000, "doy"] = np.nan
    table.loc[(year < 855) | (year > 1980), ["temp", "temp_upper", "temp_lower"]] = np.nan
    return table.round(2)


def dinosaurs(rng: Generator) -> pd.DataFrame:
    """Mass follows an S-shaped curve in age, towards adult masses from 2 kg to 30 tonnes."""
    species = [  # name, specimens, adult mass, oldest age
        ("Apatosaurus excelsus", 4, 30000, 16),
        ("Maiasaura peeblesorum", 3, 1800, 8),
        ("Massospondylus carinatus", 9, 300, 14),
        ("Psittacosaurus mongoliensis", 7, 25, 10),
        ("Shuvuuia deserti", 3, 2, 4),
        ("Syntarsus rhodesiensis", 6, 22, 8),
    ]
    tables = []
    for sp_id, (name, n, adult, oldest) in enumerate(species, start=1):
        age = np.rint(np.linspace(oldest / 4, oldest, n)).astype(int)
        mass = adult / (1 + np.exp(-8 * (age / oldest - 0.6))) * rng.lognormal(0, 0.12, n)
        tables.append(pd.DataFrame({"age": age, "mass": mass.round(2), "species": name, "sp_id": sp_id}))
    return pd.concat(tables, ignore_index=True)


def rugged(rng: Generator) -> pd.DataFrame:
    """Rugged terrain goes with lower income, except in Africa."""
    n = 234
    # The book points at these four rows by name, so they have the names and the roles, with made-up values.
    named = ["Lesotho", "Seychelles", "Switzerland", "Tajikistan"]

    def one_of(prefix: str, shares: dict[str, float]) -> pd.DataFrame:
        choice = rng.multinomial(1, [*shares.values(), 1 - sum(shares.values())], n)[:, :-1]
        return pd.DataFrame(choice, columns=[f"{prefix}_{name}" for name in shares])

    def with_gaps(values: np.ndarray, share: float) -> np.ndarray:
        return np.where((rng.random(n) < share) & (np.arange(n) >= len(named)), np.nan, values)

    continents = ["africa", "asia", "europe", "oceania", "north_america", "south_america"]
    continent = np.r_[0, 0, 2, 1, rng.choice(6, n - 4, p=[0.27, 0.22, 0.2, 0.1, 0.15, 0.06])]
    africa = continent == 0
    terrain = np.r_[6, 5, 4.6, 5.5, rng.gamma(1.3, np.where(africa, 0.6, 1.05)[4:]).clip(max=4.5)]
    residual = np.r_[-0.6, 1.7, 1.8, -1.5, rng.normal(0, 0.9, n - 4)]
    gdp = np.exp(np.where(africa, 7.3 + 0.2 * terrain, 9.2 - 0.2 * terrain) + residual)
    coast = rng.exponential(0.25, n)
    other_incomes = {"1950": 0.27, "1975": 0.5, "2000": 0.7, "1950_2000": 0.48}
    legal_origin = one_of("legor", {"gbr": 0.34, "fra": 0.44, "soc": 0.17, "deu": 0.03})
    legal_origin["legor_sca"] = 1 - legal_origin.sum(axis=1)
    region = rng.integers(5, size=n)
    columns = {
        "isocode": [f"X{i + 1:02X}" for i in range(n)],
        "isonum": np.arange(1, n + 1),
        "country": named + [f"Country {i + 1}" for i in range(len(named), n)],
        "rugged": terrain,
        "rugged_popw": terrain * rng.uniform(0.3, 0.9, n),
        "rugged_slope": terrain * rng.normal(2.9, 0.2, n),
        "rugged_lsd": terrain * rng.normal(0.28, 0.02, n),
        "rugged_pc": 100 * (1 - np.exp(-0.17 * terrain)),
        "land_area": with_gaps(np.ceil(rng.lognormal(8.5, 2.2, n)), 0.02),
        "lat": rng.normal(17, 25, n).clip(-55, 80),
        "lon": rng.uniform(-180, 180, n),
        "soil": with_gaps(100 * rng.beta(0.8, 1.3, n), 0.04),
        "desert": 100 * rng.beta(0.05, 1.7, n),
        "tropical": 100 * rng.beta(0.1, 0.12, n),
        "dist_coast": coast,
        "near_coast": 100 * np.exp(-3 * coast),
        "gemstones": (rng.exponential(40000, n) * (rng.random(n) < 0.12)).astype(int),
        "rgdppc_2000": with_gaps(gdp, 0.27),
        **{f"rgdppc_{k}_m": with_gaps(gdp * v * rng.lognormal(0, 0.3, n), 0.4) for k, v in other_incomes.items()},
        "q_rule_law": with_gaps(rng.normal(0.6 * (np.log(gdp) - 8.5), 0.6), 0.16),
        **{f"cont_{name}": (continent == i).astype(int) for i, name in enumerate(continents)},
        **legal_origin.mul(with_gaps(np.ones(n), 0.1), axis=0),
        **one_of("colony", {"esp": 0.09, "gbr": 0.28, "fra": 0.12, "prt": 0.03, "oeu": 0.03}),
        **{f"africa_region_{name}": (africa & (region == i)).astype(int) for i, name in enumerate("nswec")},
        "slave_exports": africa * rng.gamma(0.2, 1.4e6, n),
        **{
            f"dist_slavemkt_{market}": np.where(africa, rng.gamma(4, mean / 4, n), np.nan)
            for market, mean in {"atlantic": 7.5, "indian": 7, "saharan": 3.5, "redsea": 3.5}.items()
        },
        "pop_1400": with_gaps(np.rint(rng.lognormal(12.4, 2, n)), 0.14),
        "european_descent": with_gaps(100 * rng.beta(0.1, 0.2, n), 0.3),
    }
    return pd.DataFrame(columns).round(3)


MODELS: dict[str, Callable[[Generator], pd.DataFrame]] = {
    "cherry_blossoms": cherry_blossoms,
    "Dinosaurs": dinosaurs,
    "foxes": foxes,
    "Laffer": laffer,
    "nettle": nettle,
    "rugged": rugged,
    "Wines2012": wines,
}

if __name__ == "__main__":
    for name, model in MODELS.items():
        model(np.random.default_rng(SEED)).to_csv(Path(__file__).parent / "simulated" / f"{name}.csv", index=False)
