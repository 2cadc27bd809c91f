"""Draws the pictures of these pages from the demo's examples: `make pictures`."""

import io
import tempfile
from pathlib import Path

from PIL import Image

from negent.cli._examples import EXAMPLES
from negent.cli.dreams._jax import configure_jax
from negent.core.figures import png
from negent.core.progress import silent

FOLDER = Path(__file__).parent / "pictures"
OVERVIEW = ["roster", "incident", "choices", "what_if"]
CELL = 1170, 640  # pixels of one picture in the overview


def save(picture, name):
    picture.quantize(128, Image.Quantize.FASTOCTREE).save(FOLDER / f"{name}.png", optimize=True)


def main():
    configure_jax()
    FOLDER.mkdir(exist_ok=True)
    pictures = {}
    for example in EXAMPLES:
        with tempfile.TemporaryDirectory() as folder:
            result, _ = example.run(Path(folder), silent)
            figure = next(iter(result.figures().values()))
        name = example.run.__name__.lstrip("_")
        pictures[name] = Image.open(io.BytesIO(png(figure))).convert("RGB")
        save(pictures[name], name)

    overview = Image.new("RGB", (2 * CELL[0], 2 * CELL[1]), "white")
    for index, name in enumerate(OVERVIEW):
        pictures[name].thumbnail(CELL)
        overview.paste(pictures[name], (index % 2 * CELL[0], index // 2 * CELL[1]))
    save(overview, "overview")


if __name__ == "__main__":
    main()
