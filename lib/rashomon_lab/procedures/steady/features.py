"""What a steady model reads: each column's ramps, and a few sums of them that are often enough.

Ridge regression favours whatever one feature can express. So a column's straight line gets a
feature of its own, and can be learnt from few rows. So does the first level of a category, which
the encoder drops: all levels are then treated alike, whatever they are called.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from rashomon_lab.procedures.steady.ramps import Ramps
from rashomon_lab.procedures.steady.recipe import RECIPE, Recipe


@dataclass(frozen=True)
class Features:
    """Weighted sums of centred ramps, each scaled by the size that its effect is likely to have."""

    ramps: Ramps
    means: np.ndarray  # (n_ramps,)
    mixing: sparse.csr_array  # (n_inputs, n_ramps)
    parts: np.ndarray  # (n_inputs,): one column's ramps are one part, and each sum is another

    @classmethod
    def of(
        cls, ramps: Ramps, X: np.ndarray, categories: list[slice], recipe: Recipe = RECIPE
    ) -> "Features":
        """Centre and scale the features on X (n_rows, n_features)."""
        heights = ramps.heights(X)
        means = heights.mean(1)
        heights -= means[:, None]
        counts = np.bincount(ramps.columns)
        variances = np.minimum(1, recipe.wiggle / counts[ramps.columns])
        scales = _scale(heights, recipe.rarity) * np.sqrt(variances)
        curved = np.flatnonzero((counts > 1) & (recipe.line > 0))
        lines = [(ramps.high - ramps.low) * (ramps.columns == j) for j in curved]
        firsts = [(ramps.columns >= own.start) & (ramps.columns < own.stop) for own in categories]
        rows = np.array(lines + firsts, dtype=np.float32).reshape(len(lines + firsts), len(means))
        summed = sparse.csr_array(rows) @ heights
        sizes = _scale(summed, recipe.rarity)
        sizes[: len(lines)] = recipe.line / np.maximum(summed[: len(lines)].std(1), 1e-3)
        blocks = [sparse.diags_array(scales), sparse.csr_array(rows * sizes[:, None])]
        mixing = sparse.vstack(blocks, format="csr", dtype=np.float32)
        parts = np.append(ramps.columns, len(counts) + np.arange(len(rows)))
        return cls(ramps, means, mixing, parts)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """(n_rows, n_features) -> (n_inputs, n_rows)."""
        return self.mixing @ self.centred(X)

    def centred(self, X: np.ndarray) -> np.ndarray:
        """Each ramp's height above its mean in training: (n_ramps, n_rows)."""
        return self.ramps.heights(X) - self.means[:, None]

    def rescaled(self, keep: np.ndarray, factors: np.ndarray) -> "Features":
        """The features at the positions `keep`, each multiplied by its factor."""
        mixing = sparse.diags_array(factors) @ self.mixing[keep]
        return replace(self, mixing=mixing, parts=self.parts[keep])


def relative(sizes: np.ndarray) -> np.ndarray:
    """Each size over that of a typical large one, so that many tiny ones change nothing."""
    return sizes * sizes.sum() / (sizes @ sizes + 1e-30)


def _scale(centred: np.ndarray, rarity: float) -> np.ndarray:
    spread = np.sqrt(np.einsum("kn,kn->k", centred, centred) / centred.shape[1])
    return (0.5 / np.maximum(spread, 0.05)) ** rarity
