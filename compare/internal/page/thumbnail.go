package page

import (
	"bytes"
	"encoding/base64"
	"html/template"
	"image"
	"image/color"
	"image/png"

	"golang.org/x/image/draw"
)

const thumbnailSide = 192

// Thumbnail shrinks a picture to the size at which the page shows samples. The picture may be nil.
func Thumbnail(picture image.Image) image.Image {
	if picture == nil {
		return nil
	}
	size := picture.Bounds().Size()
	size = size.Mul(thumbnailSide).Div(max(size.X, size.Y, thumbnailSide))
	small := image.NewRGBA(image.Rect(0, 0, max(1, size.X), max(1, size.Y)))
	draw.BiLinear.Scale(small, small.Rect, picture, picture.Bounds(), draw.Src, nil)
	return small
}

func dataURL(picture image.Image) (template.URL, error) {
	var file bytes.Buffer
	err := png.Encode(&file, picture)
	return template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(file.Bytes())), err
}

// tints holds the colours of classes. The first class is the background, and stays clear.
var tints = color.Palette{
	color.NRGBA{}, color.NRGBA{230, 25, 75, 150}, color.NRGBA{60, 180, 75, 150}, color.NRGBA{0, 130, 200, 150}, color.NRGBA{255, 225, 25, 150},
	color.NRGBA{145, 30, 180, 150}, color.NRGBA{70, 240, 240, 150}, color.NRGBA{245, 130, 48, 150}, color.NRGBA{240, 50, 230, 150},
}

// Tint paints a mask of classes in rows of some width. It returns nil for an empty one.
func Tint(classes []float32, width int) image.Image {
	if len(classes) == 0 {
		return nil
	}
	mask := image.NewPaletted(image.Rect(0, 0, width, len(classes)/width), tints)
	for i, class := range classes {
		if class >= 1 {
			mask.Pix[i] = uint8(1 + (int(class)-1)%(len(tints)-1))
		}
	}
	return mask
}
