"""Texts that nearly follow the grammar, so that they get past the parser and into everything behind it."""

import numpy as np
import pandas as pd

from brmslike import bf, design_matrix, get_prior, prior
from brmslike.design.arithmetic import FUNCTIONS
from brmslike.design.transforms import TRANSFORMS
from brmslike.families import FAMILIES
from brmslike.formula.update import update_formula
from brmslike.priors.distributions import DISTRIBUTIONS
from brmslike.specification.call import ModelCall
from brmslike.specification.specification import Specification

_RNG = np.random.default_rng(5)
TABLE = pd.DataFrame(
    {
        "y": _RNG.uniform(0.1, 0.9, 24),
        "x": _RNG.normal(size=24),
        "z": _RNG.uniform(1, 9, 24),
        "k": np.resize([1, 2, 3, 4], 24),
        "f": np.resize(["a", "b", "c"], 24),
        "g": np.repeat(["u", "v", "w", "t"], 6),
        "o": pd.Categorical(np.resize(["c", "a", "a", "b", "b"], 24), ordered=True),
        "flag": np.resize([True, False], 24),
        "day": pd.date_range("2020-01-01", periods=24),
    }
)
COLUMNS = ["x", "x", "z", "z", "k", "f", "g", "o", "flag"]
NUMBERS = ["0", "1", "2", "3", "4", "5", "0.5", "-1", "1e308", "1e-320", "Inf", "TRUE", "FALSE", "pi"]
ODDITIES = [".", "Intercept", "day", "y", "nope", '"a"', '""', '"cr"', "c()", "c(0, 2, 9)", 'c("a", "b")', "1:3", "sum"]
OPERATORS = ["+", "+", "-", "*", "/", ":", "^", "%in%", "%%", "%/%", "|", "||", "&", "==", "<", "!="]
CALLS = [*TRANSFORMS, *TRANSFORMS, *FUNCTIONS, *["s", "gp", "mo", "offset", "gr"] * 4, "me", "eval", "__import__"]
FRAMES = """
s({},k={}) s(x,by={}) s({},{},k=5) s(z,bs="cr",k={}) gp({},k={}) gp(x,k=4,c={}) mo({}):{} ({}|{}) ({}|p|g) ({}||f/g)
(1|gr({},cor={})) poly({},{}) poly(z,2,raw={}) cut({},{}) cut(z,2,labels={}) factor({},levels={}) relevel({},{})
factor({},labels={}) ifelse({},{},{}) scale({},{},{}) bs({},knots={}) ns({},Boundary.knots={}) bs(z,df={},degree={})
bspline({},{}) quantile({},{}) C({},sum) interaction({},{}) indicator({},{}) round({},{}) I({}%in%{}) I({}>{})
""".split()  # noqa: SIM905
ADDITIONS = [
    "trials({})",
    "weights({})",
    "weights({}, TRUE)",
    "se({})",
    "cens({})",
    "cens(2, {})",
    "trunc({})",
    "trunc(ub = {})",
]
NOISE = [*"()~,=`'\"\\|+:^.$[{#;\n\0é²٣ ", "::", "\ud800", "lambda: 0"]


class Texts:
    def __init__(self, random):
        self.random, self.pick = random, random.choice

    def filled(self, frame, depth):
        return frame.format(*(self.expression(depth - 1) for _ in range(frame.count("{}"))))

    def expression(self, depth=2):
        if depth <= 0 or self.random.random() < 0.3:
            return self.pick(self.pick([COLUMNS, COLUMNS, COLUMNS, NUMBERS, NUMBERS, ODDITIES]))
        arguments = ", ".join(["{}"] * self.pick([0, 1, 1, 1, 1, 2, 2, 3]))
        operation, call = f"{{}} {self.pick(OPERATORS)} {{}}", f"{self.pick(CALLS)}({arguments})"
        wrapper = self.pick(["({})", "-{}", "!{}", "I({})", f"I({operation})"])
        return self.filled(self.pick([operation, call, wrapper, self.pick(FRAMES)]), depth)

    def marred(self, text):
        if self.random.random() < 0.9:
            return text
        start = self.random.randrange(len(text) + 1)
        return text[:start] + self.pick(NOISE) + text[start + self.pick([0, 1, 3]) :]

    def side(self):
        return self.marred(" + ".join(self.expression(self.pick([1, 1, 2, 3])) for _ in range(self.pick([1, 1, 2]))))

    def model(self):
        name = self.pick(["gaussian"] * 20 + sorted(FAMILIES))
        kind = FAMILIES[name].kind
        left = self.expression() if self.random.random() < 0.1 else {"number": "y", "binary": "flag"}.get(kind, "k")
        additions = ["trials(9)"] * (kind == "trials") + [self.filled(self.pick(ADDITIONS), 1)] * self.pick(
            [0, 0, 0, 1]
        )
        left += " | " + " + ".join(additions) if additions else ""
        side, form = self.side(), self.random.random()
        if form < 0.1:
            return bf(f"{left} ~ {self.pick(CALLS)}(a) {self.pick(OPERATORS)} {side}", "a ~ x", nl=True), name
        if form < 0.2:
            return bf(f"{left} ~ x", f"{self.pick(['sigma', 'sigma', 'shape', 'zi', 'mu', 'mu2'])} ~ {side}"), name
        return bf(f"{left} ~ {side}"), name

    def prior(self):
        name = self.pick([*DISTRIBUTIONS, "constant", "horseshoe", "lkj", "dirichlet", "eval"])
        count = len(DISTRIBUTIONS[name].parameters) if name in DISTRIBUTIONS else self.pick([0, 1, 1, 2])
        numbers = (self.pick(NUMBERS) if self.random.random() < 0.8 else self.expression() for _ in range(count))
        where = self.pick(
            [{}, {}, {"coef": "x"}, {"term": self.expression(1)}, {"lb": 0}, {"ub": -np.inf}]
            + [{"class_": class_} for class_ in ("Intercept", "sigma", "sd", "cor", "simo")]
        )
        return prior(self.marred(f"{name}({', '.join(numbers)})"), **where)


def try_model(texts, model):
    formula, family = texts.model()
    return "class" in get_prior(formula, TABLE, family)


def try_design(texts, model):
    return np.isfinite(design_matrix(f"~ {texts.side()}", TABLE).to_numpy()).all()


def try_prior(texts, model):
    call = ModelCall(bf("y ~ x + mo(k) + (x | g)"), priors=(texts.prior(),))
    return "user" in set(Specification(call, TABLE).priors.table().source)


def try_update(texts, model):
    left = texts.pick([".", ".", "", "log(.)", ". | se(z)", texts.expression()])
    change = f"{left} ~ . {texts.pick(OPERATORS)} {texts.side()}"
    return "class" in get_prior(update_formula(texts.pick([model.formula, bf("y ~ (x | g)")]), change, COLUMNS), TABLE)


def try_re_formula(texts, model):
    text = texts.marred(texts.filled(texts.pick(["~ ({} | g)", "~ (1 | {})", "~ {}", "{}"]), 2))
    return model.posterior_epred(re_formula=text).shape == (model.ndraws, len(TABLE))


def try_hypothesis(texts, model):
    text = texts.marred(f"{texts.expression()} {texts.pick(['>', '<', '='])} {texts.expression(1)}")
    return len(model.hypothesis(text)) == 1


ATTEMPTS = [try_model, try_design, try_prior, try_update, try_re_formula, try_hypothesis]
