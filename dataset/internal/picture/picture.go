// Package picture decodes image files to pixels of a given size, as the bilinear filter of Pillow or OpenCV would make them.
package picture

import (
	"cmp"
	"image"
	"io"
	"math"
	"slices"
)

// Fit says how an image is given another aspect ratio.
type Fit string

// The ways to fit.
const (
	Stretch Fit = "stretch"
	Crop    Fit = "crop" // take the largest centred part that has the wanted aspect ratio
	Pad     Fit = "pad"  // centre the whole image on a background
)

// Frame is the picture to make.
type Frame struct {
	// Size is the width and height. Where one is 0, it is the image's own.
	Size image.Point
	Fit  Fit
	// NoAntialias makes each pixel from the four nearest, however much the image shrinks.
	NoAntialias bool
	// Background is the grey of padding.
	Background uint8
	// MaxPixels bounds the size of the image in the file.
	MaxPixels int
}

// Picture is the pixels of a frame, row by row: red, green, blue and alpha.
type Picture struct {
	Placement
	Pixels [][4]uint16
	// Deep says that white is 65535, and not 255.
	Deep bool
}

// DeepStep is one grey level of 8 bits, in those of 16.
const DeepStep = 257

// Placement says which part of an upright image of some size fills which part of a frame.
type Placement struct {
	Size, Frame image.Point
	From, To    image.Rectangle
}

// Point follows a place in the image's pixels to shares of the frame's width and height.
func (p Placement) Point(x, y float64) (float64, float64) {
	along := func(at float64, from, fromSize, to, toSize, frame int) float64 {
		return (float64(to) + (at-float64(from))*float64(toSize)/float64(fromSize)) / float64(frame)
	}
	return along(x, p.From.Min.X, p.From.Dx(), p.To.Min.X, p.To.Dx(), p.Frame.X), along(y, p.From.Min.Y, p.From.Dy(), p.To.Min.Y, p.To.Dy(), p.Frame.Y)
}

// Decode turns a JPEG, PNG, WebP, BMP or TIFF file upright and fits it to the frame.
func (f Frame) Decode(r *io.SectionReader) (p Picture, err error) {
	err = f.read(r, func(decoded image.Image, format string, turn orientation) error {
		p = Picture{Placement: f.place(turn.size(decoded.Bounds().Size())), Deep: isDeep(decoded.ColorModel())}
		from, whole, size := turn.rect(p.From, p.Size), turn.size(p.Size), turn.size(p.To.Size())
		if grey := uint16(f.Background); p.Deep {
			p.draw(splitDeep(decoded).resize(from, whole, size, !f.NoAntialias), turn, grey*DeepStep, math.MaxUint16)
		} else {
			p.draw(split(decoded, format).resize(from, whole, size, !f.NoAntialias), turn, grey, math.MaxUint8)
		}
		return nil
	})
	return p, err
}

// draw puts pixels upright in their place, on a grey background.
func (p *Picture) draw(pixels [][4]uint16, turn orientation, grey, opaque uint16) {
	to, size := p.To, turn.size(p.To.Size())
	p.Pixels = slices.Repeat([][4]uint16{{grey, grey, grey, opaque}}, p.Frame.X*p.Frame.Y)
	for y := range to.Dy() {
		row := p.Pixels[(to.Min.Y+y)*p.Frame.X+to.Min.X:]
		for x := range to.Dx() {
			at := turn.point(image.Pt(x, y), to.Size())
			row[x] = pixels[at.Y*size.X+at.X]
		}
	}
}

func (f Frame) place(size image.Point) Placement {
	frame := image.Pt(cmp.Or(f.Size.X, size.X), cmp.Or(f.Size.Y, size.Y))
	p := Placement{size, frame, image.Rectangle{Max: size}, image.Rectangle{Max: frame}}
	switch f.Fit {
	case Crop:
		p.From = centred(frame, size)
	case Pad:
		p.To = centred(size, frame)
	}
	return p
}

// centred is the largest rectangle with the aspect ratio of shape in the middle of bounds.
func centred(shape, bounds image.Point) image.Rectangle {
	factor := min(float64(bounds.X)/float64(shape.X), float64(bounds.Y)/float64(shape.Y))
	scaled := func(length int) int { return max(1, int(math.RoundToEven(float64(length)*factor))) }
	size := image.Pt(scaled(shape.X), scaled(shape.Y))
	return image.Rectangle{Max: size}.Add(bounds.Sub(size).Div(2))
}
