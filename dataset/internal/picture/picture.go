// Package picture decodes image files to pixels of a given size, as Pillow's bilinear filter would make them.
package picture

import (
	"bufio"
	"bytes"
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

// Decode turns a JPEG, PNG, WebP or BMP file upright and fits it to the frame.
func (f Frame) Decode(r *io.SectionReader) (*image.NRGBA, error) {
	start := bufio.NewReaderSize(io.NewSectionReader(r, 0, r.Size()), 64<<10)
	if _, err := start.Peek(1); err != nil && err != io.EOF { // DecodeConfig would blame the format.
		return nil, err
	}
	config, format, err := image.DecodeConfig(start)
	if err != nil {
		return nil, fmt.Errorf("not a JPEG, PNG, WebP or BMP image that qtool can read (%w); convert or remove it", err)
	}
	if config.Width <= 0 || config.Height <= 0 {
		return nil, errors.New("the image is empty; remove it")
	}
	if config.Width > f.MaxPixels/config.Height {
		return nil, fmt.Errorf("%w: %dx%d is over %d", ErrTooLarge, config.Width, config.Height, f.MaxPixels)
	}
	defer takeTurn(int64(config.Width * config.Height))()
	const mostPerPixel, mostMetadata = 16, 64 << 20 // bytes; what follows is no part of the image
	file := make([]byte, min(r.Size(), min(r.Size(), int64(config.Width*config.Height))*mostPerPixel+mostMetadata))
	if _, err := r.ReadAt(file, 0); err != nil {
		return nil, err
	}
	decoded, _, err := image.Decode(bytes.NewReader(file))
	if err != nil || decoded.Bounds().Empty() {
		return nil, fmt.Errorf("the %s image is damaged (%v); replace or remove it", format, err) //nolint:errorlint // It may be nil.
	}
	return f.draw(split(decoded, format), decoded.Bounds().Size(), orientationOf(file, format)), nil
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

func (f Frame) draw(source planes, stored image.Point, turn orientation) *image.NRGBA {
	upright := turn.size(stored)
	if f.Size.X == 0 {
		f.Size.X = upright.X
	}
	if f.Size.Y == 0 {
		f.Size.Y = upright.Y
	}
	from, to := f.place(upright)
	size := turn.size(to.Size())
	pixels := source.resize(turn.rect(from, upright), stored, size)

	result := &image.NRGBA{Stride: 4 * f.Size.X, Rect: image.Rectangle{Max: f.Size}}
	result.Pix = bytes.Repeat([]byte{f.Background, f.Background, f.Background, 255}, f.Size.X*f.Size.Y)
	for y := range to.Dy() {
		row := result.Pix[result.PixOffset(to.Min.X, to.Min.Y+y):]
		for x := range to.Dx() {
			at := turn.point(image.Pt(x, y), to.Size())
			*(*[4]byte)(row[4*x:]) = pixels[at.Y*size.X+at.X]
		}
	}
	return result
}

// place gives the part of an image that is used, and the part of the frame that it fills.
func (f Frame) place(size image.Point) (from, to image.Rectangle) {
	from, to = image.Rectangle{Max: size}, image.Rectangle{Max: f.Size}
	switch f.Fit {
	case Crop:
		from = centred(f.Size, size)
	case Pad:
		to = centred(size, f.Size)
	}
	return from, to
}

// centred is the largest rectangle with the aspect ratio of shape in the middle of bounds.
func centred(shape, bounds image.Point) image.Rectangle {
	factor := min(float64(bounds.X)/float64(shape.X), float64(bounds.Y)/float64(shape.Y))
	scaled := func(length int) int { return max(1, int(math.RoundToEven(float64(length)*factor))) }
	size := image.Pt(scaled(shape.X), scaled(shape.Y))
	return image.Rectangle{Max: size}.Add(bounds.Sub(size).Div(2))
}
