"""A figure that a notebook shows once. This module imports Matplotlib, so import it only when drawing."""

import matplotlib.pyplot as plt
from matplotlib.figure import Figure


class ShownOnce(Figure):
    """A notebook displays a cell's value, and then every figure that pyplot still has open: so leave pyplot."""

    def _repr_mimebundle_(self, **_: object) -> None:
        if "inline" in plt.get_backend():
            plt.close(self)
