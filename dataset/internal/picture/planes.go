package picture

import (
	"image"
	"image/color"
)

// planes are an image's channels as they were decoded. Each is resized before colours are converted,
// so that a large photo is never converted whole.
type planes struct {
	channels []plane // one of grey or three of colour, and then perhaps alpha
	toRGB    func(a, b, c uint8) (red, green, blue uint8)
}

var full = image.Pt(1, 1)

var subsampling = map[image.YCbCrSubsampleRatio]image.Point{
	image.YCbCrSubsampleRatio444: {1, 1}, image.YCbCrSubsampleRatio422: {2, 1}, image.YCbCrSubsampleRatio420: {2, 2},
	image.YCbCrSubsampleRatio440: {1, 2}, image.YCbCrSubsampleRatio411: {4, 1}, image.YCbCrSubsampleRatio410: {4, 2},
}

func split(decoded image.Image, format string) planes {
	switch img := decoded.(type) {
	case *image.Gray:
		return planes{channels: []plane{{img.Pix, img.Stride, 1, full}}}
	case *image.YCbCr:
		shared, known := subsampling[img.SubsampleRatio]
		if !known {
			break
		}
		p := planes{[]plane{{img.Y, img.YStride, 1, full}, {img.Cb, img.CStride, 1, shared}, {img.Cr, img.CStride, 1, shared}}, color.YCbCrToRGB}
		if format == "webp" {
			p.toRGB = videoToRGB
		}
		return p
	case *image.NYCbCrA:
		p := split(&img.YCbCr, format)
		p.channels = append(p.channels, plane{img.A, img.AStride, 1, full})
		return p
	case *image.RGBA: // Decoders use it only for opaque images.
		return interleaved(img.Pix, img.Stride, 3)
	case *image.NRGBA:
		return interleaved(img.Pix, img.Stride, 4)
	}
	img := image.NewNRGBA(decoded.Bounds())
	for y := range img.Rect.Max.Y {
		for x := range img.Rect.Max.X {
			img.Set(x, y, decoded.At(x, y))
		}
	}
	return interleaved(img.Pix, img.Stride, 4)
}

func interleaved(pix []byte, stride, channels int) (p planes) {
	for c := range channels {
		p.channels = append(p.channels, plane{pix[c:], stride, 4, full})
	}
	return p
}

// videoToRGB converts the limited-range BT.601 of lossy WebP, in which black is 16 and white 235.
func videoToRGB(luma, cb, cr uint8) (red, green, blue uint8) {
	y, u, v := 76309*(int(luma)-16)+1<<15, int(cb)-128, int(cr)-128
	clamp := func(x int) uint8 { return uint8(min(max(x>>16, 0), 255)) }
	return clamp(y + 104597*v), clamp(y - 25675*u - 53279*v), clamp(y + 132201*u)
}

// resize gives the RGBA pixels of a part of the whole image, at the given size.
func (p planes) resize(from image.Rectangle, whole, size image.Point) [][4]byte {
	pixels := make([][4]byte, size.X*size.Y)
	for c, channel := range p.channels {
		for i, value := range channel.resize(from, whole, size) {
			pixels[i][c] = value
		}
	}
	for i := range pixels {
		pixel := &pixels[i]
		if len(p.channels) < 4 {
			pixel[3] = 255
		}
		if len(p.channels) == 1 {
			pixel[1], pixel[2] = pixel[0], pixel[0]
		} else if p.toRGB != nil {
			pixel[0], pixel[1], pixel[2] = p.toRGB(pixel[0], pixel[1], pixel[2])
		}
	}
	return pixels
}
