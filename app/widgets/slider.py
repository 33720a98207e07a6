"""The positions of a slider over a number's typical range, which stretches to hold a typed value."""

import math
from dataclasses import dataclass, replace

_LOG_STEPS = 200


@dataclass(frozen=True)
class Track:
    low: float
    high: float
    log: bool = False
    whole: bool = False
    least: float = -math.inf
    most: float = math.inf

    def holding(self, value: float) -> Track:
        if value > self.high:
            high = value * 10 if self.log else float(f"{2 * value - self.low:.2g}")
            return replace(self, high=high if high < self.most else value)
        if value < self.low and (value > 0 or not self.log):
            low = value / 10 if self.log else math.floor(value)
            return replace(self, low=low if low > self.least else value)
        return self

    def limits(self) -> dict[str, float]:
        """The slider's min, max and step, as a range input's attributes."""
        if self.log:
            return {"min": 0, "max": _LOG_STEPS, "step": 1}
        span = self.high - self.low
        power = 10.0 ** math.floor(math.log10(span / 150))
        step = max(power * (5 if span / power > 1000 else 1), self.whole)
        return {"min": self.low, "max": self.high, "step": float(f"{step:.1g}")}

    def place_of(self, value: float) -> float:
        if not self.log:
            return value
        return _LOG_STEPS * math.log(max(value, self.low) / self.low) / math.log(self.high / self.low)

    def value_at(self, place: float) -> float:
        value = float(f"{self.low * (self.high / self.low) ** (place / _LOG_STEPS):.3g}") if self.log else place
        return float(round(value)) if self.whole else value
