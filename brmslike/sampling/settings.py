"""The sampler's settings, checked."""

import math
import os
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any

import numpy as np

from brmslike.checks import one_of, whole_number
from brmslike.errors import BrmslikeError, suggestion

APPROXIMATIONS = ("laplace", "meanfield", "fullrank")
_CONTROLS = ("adapt_delta", "max_treedepth")


@dataclass(frozen=True)
class Settings:
    """As given to `fit`. `cores` and `progress` never change the draws."""

    chains: int = 4
    iter: int = 2000
    warmup: int | None = None
    seed: int | None = None
    init: Any = None
    control: Mapping[str, float] | None = None
    sample_prior: str = "no"
    algorithm: str = "auto"
    cores: int | None = None
    progress: bool | None = None
    thin: int = 1

    def __post_init__(self) -> None:
        def normalise(name: str, value: object) -> None:
            object.__setattr__(self, name, value)

        for name, least in (("chains", 1), ("iter", 1), ("warmup", 0), ("seed", 0), ("cores", 1), ("thin", 1)):
            if (value := getattr(self, name)) is not None or name in ("chains", "iter", "thin"):
                normalise(name, whole_number(name, value, least))
        if isinstance(self.sample_prior, bool):
            normalise("sample_prior", "yes" if self.sample_prior else "no")
        one_of("sample_prior", self.sample_prior, ("no", "yes", "only"))
        one_of("algorithm", self.algorithm, ("auto", "nuts", *APPROXIMATIONS))
        if self.draws < 1:
            raise BrmslikeError(f"iter ({self.iter}) includes the warmup ({self.warmup}), so it must be larger.")
        normalise("control", _checked_control(self.control))
        normalise("init", _checked_init(self.init, self.chains))

    def refuse(self, names: Iterable[str]) -> None:
        """Any of these that is not a setting."""
        known = [field.name for field in fields(self)]
        if unknown := [name for name in names if name not in known]:
            raise BrmslikeError(f"the setting {unknown[0]!r} is not supported.{suggestion(unknown[0], known)}")

    def updated(self, **changes: Any) -> "Settings":
        """A new `iter` brings its own default warmup, and a new `control` is laid over the old one."""
        self.refuse(changes)
        if isinstance(changes.get("control"), Mapping):
            changes["control"] = {**(self.control or {}), **changes["control"]}
        is_shared = isinstance(self.init, list) and all(values == self.init[0] for values in self.init)
        carried = {
            "warmup": None if "iter" in changes else self.warmup,
            "init": self.init[0] if is_shared else self.init,
        }
        return replace(self, **carried | changes)

    @property
    def tune(self) -> int:
        return self.iter // 2 if self.warmup is None else self.warmup

    @property
    def draws(self) -> int:
        """Kept in each chain."""
        return math.ceil((self.iter - self.tune) / self.thin)

    @property
    def needs_kernel(self) -> bool:
        return self.algorithm != "auto" or bool(self.control) or self.init is not None

    @property
    def workers(self) -> int:
        return self.cores or os.cpu_count() or 1


def seed_sequence(seed: int | None) -> np.random.SeedSequence:
    return np.random.SeedSequence(secrets.randbits(63) if seed is None else whole_number("seed", seed, 0))


def _checked_control(control: Any) -> dict[str, float] | None:
    if control is None:
        return None
    if not isinstance(control, Mapping):
        raise BrmslikeError('control takes a dict, such as {"adapt_delta": 0.95}.')
    checked: dict[str, float] = {}
    for name, value in control.items():
        if name not in _CONTROLS:
            raise BrmslikeError(f"the control {name!r} is not supported.{suggestion(name, _CONTROLS)}")
        if name == "adapt_delta" and not (isinstance(value, Real) and 0 < float(value) < 1):
            raise BrmslikeError(f"adapt_delta must lie between 0 and 1, not {value!r}.")
        checked[name] = float(value) if name == "adapt_delta" else whole_number(name, value, 1)
    return checked or None


def _checked_init(init: Any, chains: int) -> float | list[dict[str, float]] | None:
    """A radius, or starting values by name for each chain."""
    if init is None:
        return None
    if isinstance(init, str):
        one_of("init", init, ("random", "0"))
        return 2.0 if init == "random" else 0.0
    if isinstance(init, Real) and 0 <= float(init) < np.inf:
        return float(init)
    by_chain = [init] * chains if isinstance(init, Mapping) else init
    if not (
        isinstance(by_chain, list | tuple) and len(by_chain) == chains and all(isinstance(x, Mapping) for x in by_chain)
    ):
        raise BrmslikeError(
            f'init takes 0, a radius, a dict such as {{"sigma": 1}}, or a list of {chains} dicts, one for each chain.'
        )
    for name, value in (item for values in by_chain for item in values.items()):
        if not (isinstance(value, Real) and np.isfinite(float(value))):
            raise BrmslikeError(f"the starting value of {name} must be one finite number, not {value!r}.")
    return [{str(name): float(value) for name, value in values.items()} for values in by_chain]
