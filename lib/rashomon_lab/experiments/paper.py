"""The numbers that the paper reports, each with its place.

Valdrighi and Raimundo, "Navigating the Rashomon Set: The Impact of Score Distributions and Decision
Thresholds on Model Agreement". They come from its text and tables. None is read off a plot.
"""

import pandas as pd

# Table 1: a tuned MLP at the max-accuracy threshold. Each value is followed by its printed ±.
TABLE_1 = pd.DataFrame(
    [
        ("acsincome", "Cross-entropy", 0.772, 0.0, 0.026, 0.0),
        ("acsincome", "Brier", 0.772, 0.0, 0.025, 0.0),
        ("acsincome", "Tilted", 0.776, 0.0, 0.025, 0.0),
        ("adult", "Cross-entropy", 0.762, 0.01, 0.008, 0.01),
        ("adult", "Brier", 0.762, 0.0, 0.011, 0.01),
        ("adult", "Tilted", 0.762, 0.01, 0.007, 0.01),
        ("bank", "Cross-entropy", 0.739, 0.01, 0.013, 0.01),
        ("bank", "Brier", 0.747, 0.01, 0.002, 0.01),
        ("bank", "Tilted", 0.881, 0.01, 0.003, 0.0),
        ("enem", "Cross-entropy", 0.678, 0.0, 0.036, 0.0),
        ("enem", "Brier", 0.68, 0.0, 0.027, 0.0),
        ("enem", "Tilted", 0.679, 0.0, 0.027, 0.0),
        ("taiwan", "Cross-entropy", 0.758, 0.01, 0.013, 0.01),
        ("taiwan", "Brier", 0.76, 0.0, 0.014, 0.01),
        ("taiwan", "Tilted", 0.807, 0.0, 0.007, 0.0),
    ],
    columns=["dataset", "method", "accuracy", "accuracy_sd", "ambiguity", "ambiguity_sd"],
)

# Table 2, in Appendix B.
TABLE_2 = pd.DataFrame(
    [
        ("bank", 45_211, 13, 8, 29, 0.117),
        ("adult", 48_842, 12, 8, 71, 0.161),
        ("taiwan", 30_000, 23, 3, 30, 0.221),
        ("acsincome", 50_000, 11, 8, 79, 0.370),
        ("enem", 50_000, 148, 148, 161, 0.499),
    ],
    columns=["dataset", "rows", "features", "categorical", "encoded", "base_rate"],
)

# How far a base rate may lie from Table 2's: its rounding, and more where the rows are a sample.
BASE_RATE_SLACK = dict.fromkeys(TABLE_2.dataset, 0.0005) | {"acsincome": 0.005}

# Table 3, in Appendix C.
TABLE_3 = pd.DataFrame(
    [
        ("mlp", "hidden", 64, "{32, 64, 128}"),
        ("mlp", "layers", 2, "{1, 2, 3}"),
        ("mlp", "learning_rate", 0.001, "[0.001, 0.1], log-uniform"),
        ("mlp", "weight_decay", 1e-4, "[1e-06, 0.01], log-uniform"),
        ("lightgbm", "n_estimators", 100, "[5, 250]"),
        ("lightgbm", "learning_rate", 0.1, "[0.05, 1.0]"),
        ("lightgbm", "max_depth", None, "[2, 12]"),
    ],
    columns=["model", "setting", "default", "space"],
    dtype=object,
)

# Section 5.2 on Figure 2 (LightGBM, Taiwan): the best accuracy, the highest ambiguity, and the
# ambiguity ("around") at the max-accuracy threshold.
FIGURE_2 = {"accuracy": 0.82, "peak": 0.4, "at_best": 0.1}

DELTA = 0.025  # Section 5.2: the accuracy that Eq. 12 may give up
EQ_12_HELPS = ("taiwan", "adult", "bank", "enem")  # Section 5.2: all "except for" ACSIncome
TILTS = (0.001, 0.01, 0.1, 1.0)  # Section 5.3, Figure 4
TILT = 0.1  # Section 5.3: the s of Table 1 and of Figures 5 and 6
TILT_IS_LOWEST = ("taiwan", "adult", "acsincome", "enem")  # Section 5.3: all but Bank Marketing
BRIER_HELPS = ("acsincome", "bank", "enem")  # Section 5.3
EPSILONS = (0.01, 0.02, 0.03, 0.04, 0.05)  # Section 5.3, Figure 6
