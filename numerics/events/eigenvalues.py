"""The chance that the ordered eigenvalues of a Wishart matrix lie in a box, however small."""

import math
from dataclasses import dataclass

import numpy as np

from ..sampling.dirichlet import Floats


@dataclass(frozen=True)
class EigenvalueBox:
    """For Wishart(freedom, I). The chance is the mean weight of uniform draws from the box."""

    freedom: float
    lows: Floats
    highs: Floats

    @property
    def log_weight_bound(self) -> float:
        power = self.freedom - self.lows.size - 1
        peaks = np.clip(power, self.lows, self.highs)
        lower, upper = np.triu_indices(self.lows.size, 1)
        widest = np.abs(self.highs[upper] - self.lows[lower])
        return float(self._log_weights(peaks, widest))

    def sample_log_weights(self, size: int, rng: np.random.Generator) -> Floats:
        points = rng.uniform(self.lows, self.highs, (size, self.lows.size))
        lower, upper = np.triu_indices(self.lows.size, 1)
        return self._log_weights(points, np.maximum(points[:, upper] - points[:, lower], 0))

    def _log_weights(self, points: Floats, gaps: Floats) -> Floats:
        """The density of the ordered eigenvalues, times the volume of the box."""
        d, freedom = self.lows.size, self.freedom
        constant = d * (math.log(math.pi) - freedom * math.log(2)) / 2 - sum(
            math.lgamma((j + 1) / 2) + math.lgamma((freedom - j) / 2) for j in range(d)
        )
        each = ((freedom - d - 1) * np.log(points) - points) / 2 + np.log(self.highs - self.lows)
        with np.errstate(divide="ignore"):
            return constant + each.sum(axis=-1) + np.log(gaps).sum(axis=-1)
