"""Dense plots as small palette PNGs. They hold no text: that stays text, in the page."""

import base64
import io

import numpy as np
from PIL import Image

from emmareport.report.document import Cloud, Raster

_CLOUD_PIXELS = 560


def dot_radius(n_dots: int) -> float:
    """As a share of the plot's width."""
    return float(np.clip(0.18 / np.sqrt(n_dots), 0.004, 0.014))


def data_url(picture: Raster | Cloud) -> str:
    raster = picture if isinstance(picture, Raster) else _rasterise(picture)
    image = Image.fromarray(raster.cells)
    image.putpalette(bytes.fromhex("".join(colour[1:] for colour in raster.palette)))
    png = io.BytesIO()
    image.save(png, "PNG")
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"


def _rasterise(cloud: Cloud) -> Raster:
    radius = dot_radius(len(cloud.shades)) * _CLOUD_PIXELS
    reach = int(radius)
    down, across = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    disc = (down * _CLOUD_PIXELS + across)[down**2 + across**2 <= radius**2]
    x, y = (cloud.coordinates * (_CLOUD_PIXELS - 1)).round().astype(np.intp).T
    centres = (_CLOUD_PIXELS - 1 - y) * _CLOUD_PIXELS + x
    topmost = np.full(_CLOUD_PIXELS**2, -1)
    np.maximum.at(topmost, (centres[:, None] + disc).ravel(), np.arange(len(x)).repeat(len(disc)))
    cells = np.append(cloud.shades, len(cloud.palette)).astype(np.uint8)[topmost]
    return Raster(cells.reshape(_CLOUD_PIXELS, -1), [*cloud.palette, "#ffffff"])
