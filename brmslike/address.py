"""Where a parameter belongs in a model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Address:
    """brms's address of a parameter that can have a formula. Priors, names, memory and the graph all go by it.

    `resp` is empty in a model of one response, and `dpar` and `nlpar` both are for the mean. `key` stands for the
    address in the graph. It holds no text of the user's, so models that differ only in their names share a kernel.
    """

    resp: str = ""
    dpar: str = ""
    nlpar: str = ""
    key: str = "mu"

    @property
    def name(self) -> str:
        """As in sigma_y1 or y1_k."""
        return "_".join(filter(None, [self.dpar, self.resp, self.nlpar]))

    def named(self, text: str) -> str:
        """`x` becomes `sigma_x`."""
        return f"{self.name}_{text}" if self.name else text

    def suffixed(self, text: str) -> str:
        """`Intercept` becomes `Intercept_sigma`."""
        return f"{text}_{self.name}" if self.name else text
