import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.collections import FillBetweenPolyCollection, LineCollection, PathCollection

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def close_figures():
    plt.close("all")
    yield
    plt.close("all")


class Drawn:
    """The coordinates of what an axes holds."""

    def __init__(self, ax):
        def of(kind):
            return [artist for artist in ax.collections if isinstance(artist, kind)]

        self.lines = [line.get_xydata() for line in ax.lines if line.get_linestyle() == "-"]
        self.dashed = [line.get_xydata() for line in ax.lines if line.get_linestyle() == "--"]
        self.markers = [line.get_xydata() for line in ax.lines if line.get_linestyle() == "None"]
        self.fills = [artist.get_paths()[0].vertices for artist in of(FillBetweenPolyCollection)]
        self.segments = [np.array(artist.get_segments()) for artist in of(LineCollection)]
        self.points = [np.asarray(artist.get_offsets()) for artist in of(PathCollection)]
        self.texts = [text.get_text() for text in ax.texts]
        self.xticks = [text.get_text() for text in ax.get_xticklabels()]
        self.yticks = [text.get_text() for text in ax.get_yticklabels()]

    def ribbon_at(self, index, x):
        heights = self.fills[index][np.isclose(self.fills[index][:, 0], x), 1]
        return heights.min(), heights.max()


@pytest.fixture
def drawn():
    return Drawn
