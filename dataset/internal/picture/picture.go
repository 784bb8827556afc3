// Package picture decodes image files to pixels of a given size, as Pillow's bilinear filter would make them.
package picture

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	_ "image/jpeg" // registers the format
	_ "image/png"  // registers the format
	"io"
	"math"
	"runtime/debug"
	"sync"

	"golang.org/x/sync/semaphore"

	_ "golang.org/x/image/bmp"  // registers the format
	_ "golang.org/x/image/webp" // registers the format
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
	// Background is the grey of padding.
	Background uint8
	// MaxPixels bounds the size of the image in the file.
	MaxPixels int
}

// ErrTooLarge reports an image with more pixels than a frame allows.
var ErrTooLarge = errors.New("the image has too many pixels")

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

// Decode turns a JPEG, PNG, WebP or BMP file upright and fits it to the frame.
func (f Frame) Decode(r *io.SectionReader) (img *image.NRGBA, placed Placement, err error) {
	err = f.read(r, func(decoded image.Image, format string, turn orientation) error {
		placed = f.place(turn.size(decoded.Bounds().Size()))
		img = f.draw(split(decoded, format), placed, turn)
		return nil
	})
	return img, placed, err
}

func (f Frame) read(r *io.SectionReader, use func(decoded image.Image, format string, turn orientation) error) error {
	start := bufio.NewReaderSize(io.NewSectionReader(r, 0, r.Size()), 64<<10)
	if _, err := start.Peek(1); err != nil && err != io.EOF { // DecodeConfig would blame the format.
		return err
	}
	config, format, err := image.DecodeConfig(start)
	if err != nil {
		return fmt.Errorf("not a JPEG, PNG, WebP or BMP image that qtool can read (%w); convert or remove it", err)
	}
	if config.Width <= 0 || config.Height <= 0 {
		return errors.New("the image is empty; remove it")
	}
	if config.Width > f.MaxPixels/config.Height {
		return fmt.Errorf("%w: %dx%d is over %d", ErrTooLarge, config.Width, config.Height, f.MaxPixels)
	}
	defer takeTurn(int64(config.Width * config.Height))()
	const mostPerPixel, mostMetadata = 16, 64 << 20 // bytes; what follows is no part of the image
	file := make([]byte, min(r.Size(), min(r.Size(), int64(config.Width*config.Height))*mostPerPixel+mostMetadata))
	if _, err := r.ReadAt(file, 0); err != nil {
		return err
	}
	decoded, _, err := image.Decode(bytes.NewReader(file))
	if err != nil || decoded.Bounds().Empty() {
		return fmt.Errorf("the %s image is damaged (%v); replace or remove it", format, err) //nolint:errorlint // It may be nil.
	}
	return use(decoded, format, orientationOf(file, format))
}

// decoding counts the pixels of all images in progress, at about 8 bytes each, against half of the collector's limit.
var decoding = sync.OnceValues(func() (*semaphore.Weighted, int64) {
	room := debug.SetMemoryLimit(-1) / 2 / 8
	return semaphore.NewWeighted(room), room
})

// takeTurn waits until there is memory for an image, or else until it is the only one.
func takeTurn(pixels int64) (done func()) {
	turns, room := decoding()
	_ = turns.Acquire(context.Background(), min(pixels, room)) // Only a context could fail it.
	return func() { turns.Release(min(pixels, room)) }
}

func (f Frame) draw(source planes, p Placement, turn orientation) *image.NRGBA {
	to, size := p.To, turn.size(p.To.Size())
	pixels := source.resize(turn.rect(p.From, p.Size), turn.size(p.Size), size)

	result := &image.NRGBA{Stride: 4 * p.Frame.X, Rect: image.Rectangle{Max: p.Frame}}
	result.Pix = bytes.Repeat([]byte{f.Background, f.Background, f.Background, 255}, p.Frame.X*p.Frame.Y)
	for y := range to.Dy() {
		row := result.Pix[result.PixOffset(to.Min.X, to.Min.Y+y):]
		for x := range to.Dx() {
			at := turn.point(image.Pt(x, y), to.Size())
			*(*[4]byte)(row[4*x:]) = pixels[at.Y*size.X+at.X]
		}
	}
	return result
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
