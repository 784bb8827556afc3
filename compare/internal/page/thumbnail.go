package page

import (
	"bytes"
	"encoding/base64"
	"html/template"
	"image"
	"image/png"

	"golang.org/x/image/draw"
)

const thumbnailSide = 96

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
