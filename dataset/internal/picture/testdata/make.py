"""Writes small images, and for each what Pillow makes of it: cropped, stretched and padded to 12x12, side by side."""

from pathlib import Path
from typing import Any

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
    images |= {"plain.tif": scene, "alpha.tif": translucent, "restarts.jpg": scene, "blocks.jpg": scene}
    options: dict[str, dict[str, Any]] = {
        "alpha.tif": {"compression": "tiff_lzw"},
        "restarts.jpg": {"progressive": True, "restart_marker_rows": 1},
        "blocks.jpg": {"progressive": True, "restart_marker_blocks": 2, "subsampling": "4:2:2", "quality": 98},
    }
    for name, image in images.items():
        image.save(HERE / name, **options.get(name, {}))
    for name in ("restarts.jpg", "blocks.jpg"):  # the same coefficients, with no markers
        plain = {key: value for key, value in options[name].items() if not key.startswith("restart")}
        scene.save(HERE / f"plain-{name}", **plain)
    scene.save(HERE / "pages.tif", save_all=True, append_images=[scene], compression="tiff_adobe_deflate")
    scene.resize((2, 2)).convert("F").save(HERE / "float.tif")
    scene.resize((2, 2)).save(HERE / "planar.tif", tiffinfo={284: 2})
    turned = {f"turn{tag}.png": tag for tag in range(2, 9)} | {"turn6.jpg": 6, "turn8.webp": 8, "turn6.tif": 6}
    for name, tag in turned.items():
        exif = Image.Exif()
        exif[0x0112] = tag
        scene.save(HERE / name, exif=exif)
    (HERE / "pillow").mkdir(exist_ok=True)
    for name in [*images, *turned]:
        fitted(HERE / name).save(HERE / "pillow" / f"{name}.png")


if __name__ == "__main__":
    main()
