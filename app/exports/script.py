"""A scenario as a Python program."""

from pprint import pformat

from psdcore import Scenario


def as_python(scenario: Scenario) -> str:
    """A script that builds the scenario as `scenario`, and prints its result."""
    mapping = pformat(scenario.to_dict(), width=110, compact=True, sort_dicts=False)
    return (
        f"import psdcore\n\nscenario = psdcore.Scenario.from_dict(\n{mapping}\n)\nprint(psdcore.evaluate(scenario))\n"
    )
