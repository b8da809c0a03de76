"""The simulated town of chapter 6, where happiness and age both make marriage likelier."""

import numpy as np
import pandas as pd
from scipy.special import expit

BIRTHS, ADULT, OLDEST = 20, 18, 65


def simulate_town(seed: int) -> pd.DataFrame:
    """Twenty people of each age. Happiness is fixed at birth, and each year gives single adults a chance to marry."""
    age = np.repeat(np.arange(1, OLDEST + 1), BIRTHS)
    happiness = np.tile(np.linspace(-2, 2, BIRTHS), OLDEST)
    # People do not affect each other, so one waiting time each replaces a simulation year by year.
    years_to_wedding = np.random.default_rng(seed).geometric(expit(happiness - 4))
    return pd.DataFrame({"age": age, "happiness": happiness, "married": years_to_wedding <= age - ADULT + 1})
