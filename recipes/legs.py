"""The book's simulated people, whose two legs say almost the same about their height."""

import pandas as pd
from numpy.random import Generator


def simulate_legs(rng: Generator, people: int = 100) -> pd.DataFrame:
    """Each person's legs take 40-50% of their height, and differ from that length by a little noise."""
    height = rng.normal(10, 2, people)
    leg = height * rng.uniform(0.4, 0.5, people)
    left, right = rng.normal(leg, 0.02, (2, people))
    return pd.DataFrame({"height": height, "leg_left": left, "leg_right": right})
