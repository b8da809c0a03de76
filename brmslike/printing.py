"""A table that prints all its columns."""

import pandas as pd


class WideTable(pd.DataFrame):
    """In a terminal pandas would hide the middle columns, which in these tables say what a row is about."""

    def __repr__(self) -> str:
        return self.to_string(max_rows=pd.get_option("display.max_rows"))
