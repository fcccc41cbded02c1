"""What a search gained over the default setting, on seeds that both were fitted on."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from scipy.stats import t as student_t

from graphclust.objectives import Objective

# A gain exceeds the noise if a one-sided paired t-test finds it at this level.
CONFIDENCE = 0.95
# The score of one partition differs by less than this between thread counts.
TOLERANCE = 1e-6


@dataclass(frozen=True)
class Comparison:
    """The search's best setting beside the default one.

    Attributes
    ----------
    objective : str
        The metric that they are compared by.
    tuned, default : float
        Its mean over the seeds, for each setting.
    gain : float
        How much better the tuned setting is. It is negative if that is worse.
    noise : float or None
        The gain that the seeds' luck alone passes once in twenty times. One seed cannot tell.
    tuned_agreement, default_agreement : float or None
        Each setting's mean NMI with the study's consensus, if the gain had to be confirmed by it.
    agreement_error : float
        The standard error of the difference between those two.
    """

    objective: str
    tuned: float
    default: float
    gain: float
    noise: float | None
    tuned_agreement: float | None = None
    default_agreement: float | None = None
    agreement_error: float = 0.0

    @classmethod
    def of(cls, objective: Objective, tuned: Sequence[float], default: Sequence[float]) -> Self:
        """Compare the objective's values for two settings, which are listed by seed."""
        gains = [objective.signed(own - other) for own, other in zip(tuned, default, strict=True)]
        noise = None
        if len(gains) > 1:
            noise = float(student_t.ppf(CONFIDENCE, len(gains) - 1)) * _standard_error(gains)
        means = statistics.fmean(tuned), statistics.fmean(default)
        return cls(objective.name, *means, gain=statistics.fmean(gains), noise=noise)

    def with_agreement(self, tuned: Sequence[float], default: Sequence[float]) -> Self:
        """Return a copy that also weighs each setting's NMI with the consensus, listed by seed."""
        differences = [own - other for own, other in zip(tuned, default, strict=True)]
        return replace(
            self,
            tuned_agreement=statistics.fmean(tuned),
            default_agreement=statistics.fmean(default),
            agreement_error=_standard_error(differences),
        )

    @property
    def tuned_wins(self) -> bool:
        """Whether the tuned setting is the better one. A tie goes to the default."""
        return self.gain > TOLERANCE and not self.is_overfitted

    @property
    def is_overfitted(self) -> bool:
        """Whether the tuned setting scores higher, and yet is not clearly nearer the consensus.

        Most voters are tuned settings, so the consensus leans their way. Hence the margin.
        """
        if self.tuned_agreement is None or self.default_agreement is None:
            return False
        return self.tuned_agreement - self.agreement_error < self.default_agreement

    @property
    def exceeds_noise(self) -> bool | None:
        """Whether the gain is more than luck would give, or None if there was only one seed."""
        return None if self.noise is None else self.gain > max(self.noise, TOLERANCE)

    def describe(self) -> str:
        """Say in a sentence or two which setting won, by how much, and how sure that is."""
        values = f"{self.objective} {self.tuned:.4f}, against the default's {self.default:.4f}"
        if abs(self.gain) <= TOLERANCE:
            return f"The search found nothing better than the default: {values}."
        if self.gain < 0:
            return (
                f"The search's best setting has {values}: a loss of {-self.gain:.4f}. "
                "So the default wins."
            )
        if self.noise is None:
            verdict = "One seed cannot tell that from noise."
        elif self.exceeds_noise:
            verdict = f"That exceeds the noise of {self.noise:.4f}."
        else:
            verdict = f"That is within the noise of {self.noise:.4f}."
        if self.is_overfitted:
            verdict += (
                f" But it is not clearly nearer the consensus (NMI {self.tuned_agreement:.3f} ± "
                f"{self.agreement_error:.3f}, against {self.default_agreement:.3f}), so it may "
                "only be overfitting the score. The default wins."
            )
        return f"The search's best setting has {values}: a gain of {self.gain:.4f}. {verdict}"

    def to_dict(self) -> dict[str, Any]:
        """Return the fields and the two verdicts, for JSON."""
        winner = "tuned" if self.tuned_wins else "default"
        return asdict(self) | {"exceeds_noise": self.exceeds_noise, "winner": winner}

    def metrics(self) -> dict[str, float]:
        """Return the figures to log in MLflow."""
        return {"gain": self.gain} | ({} if self.noise is None else {"gain_noise": self.noise})

    def tags(self) -> dict[str, Any]:
        """Return the verdicts to log in MLflow."""
        verdicts = self.to_dict()
        return {"winner": verdicts["winner"], "gain_exceeds_noise": verdicts["exceeds_noise"]}


def _standard_error(values: Sequence[float]) -> float:
    """Return the standard error of the mean, or 0 for a single value."""
    return statistics.stdev(values) / math.sqrt(len(values)) if len(values) > 1 else 0.0
