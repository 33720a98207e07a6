"""The steps that Undo and Redo go through."""

import time

_DEPTH = 50
_GESTURE_SECONDS = 1.5


class History[Step]:
    def __init__(self) -> None:
        self.before: list[Step] = []
        self.after: list[Step] = []
        self._gesture: tuple[object, float] = (None, 0.0)

    def leave(self, step: Step, gesture: object = None) -> None:
        """Record the step that an edit leaves. The changes of one drag share a `gesture`, and are undone as one."""
        last, then = self._gesture
        if gesture is None or gesture != last or time.monotonic() - then > _GESTURE_SECONDS:
            self.before = [*self.before[-_DEPTH:], step]
        self.after, self._gesture = [], (gesture, time.monotonic())

    def move(self, present: Step, *, back: bool) -> Step | None:
        """Undo or redo: return the neighbouring step, or None, and keep `present` for the way back."""
        source, target = (self.before, self.after) if back else (self.after, self.before)
        if not source:
            return None
        target.append(present)
        self._gesture = (None, 0.0)
        return source.pop()
