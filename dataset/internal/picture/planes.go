package picture

import (
	"encoding/binary"
	"image"
	"image/color"
	"image/draw"
)

// planes are an image's channels as they were decoded. Each is resized before colours are converted,
// so that a large photo is never converted whole.
type planes[T level] struct {
	channels []plane[T] // one of grey or three of colour, and then perhaps alpha
	toRGB    func(a, b, c T) (red, green, blue T)
}

var full = image.Pt(1, 1)

var subsampling = map[image.YCbCrSubsampleRatio]image.Point{
	image.YCbCrSubsampleRatio444: {1, 1}, image.YCbCrSubsampleRatio422: {2, 1}, image.YCbCrSubsampleRatio420: {2, 2},
	image.YCbCrSubsampleRatio440: {1, 2}, image.YCbCrSubsampleRatio411: {4, 1}, image.YCbCrSubsampleRatio410: {4, 2},
}

func split(decoded image.Image, format string) planes[uint8] {
	switch img := decoded.(type) {
	case *image.Gray:
		return planes[uint8]{channels: []plane[uint8]{{img.Pix, img.Stride, 1, full}}}
	case *image.YCbCr:
		shared, known := subsampling[img.SubsampleRatio]
		if !known {
			break
		}
		p := planes[uint8]{[]plane[uint8]{{img.Y, img.YStride, 1, full}, {img.Cb, img.CStride, 1, shared}, {img.Cr, img.CStride, 1, shared}}, color.YCbCrToRGB}
		if format == "webp" {
			p.toRGB = videoToRGB
		}
		return p
	case *image.NYCbCrA:
		p := split(&img.YCbCr, format)
		p.channels = append(p.channels, plane[uint8]{img.A, img.AStride, 1, full})
		return p
	case *image.RGBA:
		if format != "tiff" || img.Opaque() { // Only a TIFF has colours that are multiplied by alpha.
			return interleaved(img.Pix, img.Stride, 3)
		}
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

// isDeep reports whether an image has 16 bits a channel.
func isDeep(model color.Model) bool {
	return model == color.Gray16Model || model == color.RGBA64Model || model == color.NRGBA64Model
}

// splitDeep is [split] for 16 bits.
func splitDeep(decoded image.Image) planes[uint16] {
	words := func(pix []byte) []uint16 {
		values := make([]uint16, len(pix)/2)
		for i := range values {
			values[i] = binary.BigEndian.Uint16(pix[2*i:])
		}
		return values
	}
	switch img := decoded.(type) {
	case *image.Gray16:
		return planes[uint16]{channels: []plane[uint16]{{words(img.Pix), img.Stride / 2, 1, full}}}
	case *image.NRGBA64:
		return interleaved(words(img.Pix), img.Stride/2, 4)
	case *image.RGBA64:
		if img.Opaque() {
			return interleaved(words(img.Pix), img.Stride/2, 3)
		}
	}
	img := image.NewNRGBA64(decoded.Bounds())
	draw.Draw(img, img.Rect, decoded, image.Point{}, draw.Src)
	return splitDeep(img)
}

func interleaved[T level](pix []T, stride, channels int) (p planes[T]) {
	for c := range channels {
		p.channels = append(p.channels, plane[T]{pix[c:], stride, 4, full})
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
func (p planes[T]) resize(from image.Rectangle, whole, size image.Point, antialias bool) [][4]uint16 {
	pixels := make([][4]uint16, size.X*size.Y)
	for c, channel := range p.channels {
		for i, value := range channel.resize(from, whole, size, antialias) {
			pixels[i][c] = uint16(value)
		}
	}
	for i := range pixels {
		pixel := &pixels[i]
		if len(p.channels) < 4 {
			pixel[3] = uint16(^T(0))
		}
		if len(p.channels) == 1 {
			pixel[1], pixel[2] = pixel[0], pixel[0]
		} else if p.toRGB != nil {
			red, green, blue := p.toRGB(T(pixel[0]), T(pixel[1]), T(pixel[2]))
			pixel[0], pixel[1], pixel[2] = uint16(red), uint16(green), uint16(blue)
		}
	}
	return pixels
}
