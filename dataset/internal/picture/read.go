package picture

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	_ "image/png" // registers the format
	"io"
	"runtime/debug"
	"sync"

	_ "golang.org/x/image/bmp" // registers the format
	"golang.org/x/image/tiff"
	_ "golang.org/x/image/webp" // registers the format
	"golang.org/x/sync/semaphore"

	"github.com/qtool-dev/qtool/dataset/internal/rescan"
)

// ErrTooLarge reports an image with more pixels than a frame allows.
var ErrTooLarge = errors.New("the image has too many pixels")

var errPages = errors.New("the TIFF file holds several images; save each by itself, with: magick FILE page%04d.png")

func init() {
	refuse := func(io.Reader) (image.Config, error) { return image.Config{}, tiff.UnsupportedError("BigTIFF") }
	image.RegisterFormat("tiff", "II+\x00", nil, refuse)
	image.RegisterFormat("tiff", "MM\x00+", nil, refuse)
}

// IsDeep reports whether the header of an image says that it has 16 bits a channel.
func IsDeep(r *io.SectionReader) bool {
	config, _, err := readConfig(r)
	return err == nil && isDeep(config.ColorModel)
}

func readConfig(r *io.SectionReader) (image.Config, string, error) {
	start := bufio.NewReaderSize(io.NewSectionReader(r, 0, r.Size()), 64<<10)
	if _, err := start.Peek(1); err != nil && err != io.EOF { // DecodeConfig would blame the format.
		return image.Config{}, "", err
	}
	config, format, err := image.DecodeConfig(start)
	if isUnsupported(err) {
		err = unsupported(format, err)
	} else if err != nil {
		err = fmt.Errorf("not a JPEG, PNG, WebP, BMP or TIFF image that qtool can read (%w); convert or remove it", err)
	}
	return config, format, err
}

// isUnsupported tells a valid file that a decoder cannot handle from a damaged one.
func isUnsupported(err error) bool {
	return errors.As(err, new(jpeg.UnsupportedError)) || errors.As(err, new(tiff.UnsupportedError))
}

func unsupported(format string, err error) error {
	remedy := "convert it with: magick mogrify -format png FILE"
	if err == tiff.UnsupportedError("sample format") { //nolint:errorlint // The decoder wraps nothing.
		err, remedy = errors.New("floats or signed integers"), `give its values as an array: numpy.save("sample.npy", tifffile.imread(FILE))`
	}
	return fmt.Errorf("qtool does not read this kind of %s image (%w); %s", format, err, remedy)
}

func (f Frame) read(r *io.SectionReader, use func(decoded image.Image, format string, turn orientation) error) error {
	config, format, err := readConfig(r)
	if err != nil {
		return err
	}
	if config.Width <= 0 || config.Height <= 0 {
		return errors.New("the image is empty; remove it")
	}
	if config.Width > f.MaxPixels/config.Height {
		return fmt.Errorf("%w: %dx%d is over %d", ErrTooLarge, config.Width, config.Height, f.MaxPixels)
	}
	pixels, weight := int64(config.Width*config.Height), int64(1)
	if isDeep(config.ColorModel) {
		weight = 3 // It is twice as large, and is copied once more.
	}
	defer takeTurn(pixels * weight)()
	const mostPerPixel, mostMetadata = 16, 64 << 20 // bytes; what follows is no part of the image
	file := make([]byte, min(r.Size(), min(r.Size(), pixels)*mostPerPixel+mostMetadata))
	if _, err := r.ReadAt(file, 0); err != nil {
		return err
	}
	switch decoded, err := decode(file, format, image.Pt(config.Width, config.Height)); {
	case errors.Is(err, errPages):
		return err
	case isUnsupported(err):
		return unsupported(format, err)
	case err != nil || decoded.Bounds().Empty():
		return fmt.Errorf("the %s image is damaged (%v); replace or remove it", format, err) //nolint:errorlint // It may be nil.
	default:
		return use(decoded, format, orientationOf(file, format))
	}
}

func decode(file []byte, format string, size image.Point) (decoded image.Image, err error) {
	switch format {
	case "jpeg":
		file, err = rescan.Mend(file, size)
	case "tiff":
		err = checkTIFF(file)
	}
	if err == nil {
		decoded, _, err = image.Decode(bytes.NewReader(file))
	}
	return decoded, err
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
