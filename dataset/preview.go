package dataset

import (
	"bytes"
	"image"
	"slices"
)

// leastImageSide keeps small feature maps from being shown as images.
const leastImageSide = 8

// Image shows sample i as the model sees it, with its values stretched from black to white.
// It returns nil if no input has the shape of an image.
func (s *Set) Image(i int) (image.Image, error) {
	var sample Sample
	if err := s.Read(i, &sample); err != nil {
		return nil, err
	}
	for _, t := range sample.Inputs {
		layout, ok := rasterOf(t.Shape)
		if !ok || min(layout.size.X, layout.size.Y) < leastImageSide {
			continue
		}
		if values := t.Floats(); values != nil {
			return layout.paint(values, s.bgr), nil
		}
	}
	return nil, nil
}

func (r raster) paint(values []float32, bgr bool) *image.RGBA {
	img := &image.RGBA{Pix: bytes.Repeat([]byte{255}, 4*r.size.X*r.size.Y), Stride: 4 * r.size.X, Rect: image.Rectangle{Max: r.size}}
	lo := float64(slices.Min(values))
	span := max(float64(slices.Max(values))-lo, 1e-30)
	pixelStride, channelStride := r.strides()
	for i := range r.size.X * r.size.Y {
		for c := range 3 {
			img.Pix[4*i+colourOf(c, bgr)] = byte((float64(values[i*pixelStride+c%r.channels*channelStride])-lo)/span*255 + 0.5)
		}
	}
	return img
}
