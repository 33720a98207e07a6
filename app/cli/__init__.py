"""The `psdcore` command."""

import gc
import io
import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence


def main(argv: Sequence[str] | None = None) -> int:
    # The matrices here are small: BLAS threads would only spin, and take cores from other visitors.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make no garbage, and collecting it, now and at exit, would take a tenth of a short command's time.
    gc.disable()
    import psdcore

    from . import fit, limits, planning, results, schema, serve, share

    gc.freeze()
    gc.enable()

    parser = ArgumentParser(prog="psdcore", description="Predict how much background leaks past a pulse shape cut.")
    parser.add_argument("--version", action="version", version=f"psdcore {psdcore.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (serve, results, planning, limits, fit, share, schema):
        module.register(commands)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    arguments = parser.parse_args(argv)
    try:
        arguments.run(arguments)
        sys.stdout.flush()
    except psdcore.PsdError as error:
        print(f"psdcore: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough; keep Python from complaining as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0
