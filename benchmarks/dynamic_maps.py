"""The page to beat: four DynamicMap plots of two 400-point curves, with nothing to compute."""

import sys
from functools import partial
from typing import Any

import holoviews as hv
import numpy as np
import panel as pn

hv.extension("bokeh")
# Canvas is the quicker of the two without a GPU, and is what psdcore draws on.
hv.renderer("bokeh").webgl = False
_X = np.linspace(0, 1, 400)


def _curves(shift: int, total: float) -> Any:
    return hv.Curve((_X, np.sin(9 * _X + total + shift))) * hv.Curve((_X, np.cos(9 * _X + total)))


def page() -> Any:
    slider = pn.widgets.FloatSlider(label="Total", start=0, end=1000, step=1, value=200)
    stream = hv.streams.Stream.define("Total", total=200.0)()
    slider.param.watch(pn.io.hold()(lambda event: stream.event(total=event.new)), "value")
    plots = [
        hv.DynamicMap(partial(_curves, shift), streams=[stream]).opts(width=520, height=320, xlim=(0, 1), ylim=(-1, 1))
        for shift in range(4)
    ]
    return pn.Column(slider, pn.GridBox(*plots, ncols=2))


if __name__ == "__main__":
    pn.serve(
        {"/": page}, port=int(sys.argv[1]), address="127.0.0.1", websocket_origin=f"127.0.0.1:{sys.argv[1]}", show=False
    )
