"""Writes small images, and for each what Pillow makes of it: cropped, stretched and padded to 12x12, side by side."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

HERE = Path(__file__).parent
SIDE = 12
SQUARE = (SIDE, SIDE)


def fitted(path: Path) -> Image.Image:
    with Image.open(path) as stored:
        image = ImageOps.exif_transpose(stored).convert("RGB")
    side = min(image.size)
    left, top = (image.width - side) // 2, (image.height - side) // 2
    inside = ImageOps.contain(image, SQUARE, Image.Resampling.BILINEAR)
    strip = Image.new("RGB", (3 * SIDE, SIDE))
    strip.paste(image.crop((left, top, left + side, top + side)).resize(SQUARE, Image.Resampling.BILINEAR))
    strip.paste(image.resize(SQUARE, Image.Resampling.BILINEAR), (SIDE, 0))
    strip.paste(inside, (2 * SIDE + (SIDE - inside.width) // 2, (SIDE - inside.height) // 2))
    return strip


def main() -> None:
    y, x = np.mgrid[:22, :37]
    scene = Image.fromarray(np.dstack([40 + 5 * x, 30 + 8 * y, 128 + 60 * np.sin(x / 3 + y / 5)]).astype(np.uint8))
    translucent = scene.copy()
    translucent.putalpha(scene.getchannel("R"))
    images = {"plain.bmp": scene, "small.png": scene.resize((7, 5)), "palette.png": scene.convert("P")}
    images |= {"grey.jpg": scene.convert("L"), "alpha.png": translucent, "alpha.webp": translucent}
    for name, image in images.items():
        image.save(HERE / name)
    turned = {f"turn{tag}.png": tag for tag in range(2, 9)} | {"turn6.jpg": 6, "turn8.webp": 8}
    for name, tag in turned.items():
        exif = Image.Exif()
        exif[0x0112] = tag
        scene.save(HERE / name, exif=exif)
    (HERE / "pillow").mkdir(exist_ok=True)
    for name in [*images, *turned]:
        fitted(HERE / name).save(HERE / "pillow" / f"{name}.png")


if __name__ == "__main__":
    main()
