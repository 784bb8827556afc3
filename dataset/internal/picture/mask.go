package picture

import (
	"fmt"
	"image"
	"image/color"
	"io"
	"math"
	"slices"
)

// Mask reads the class of each pixel of the frame, row by row, for an image that was placed so. Padding gets -1.
// A class is an index into the file's palette, or else its grey.
func (f Frame) Mask(r *io.SectionReader, p Placement) (classes []float32, err error) {
	err = f.read(r, func(decoded image.Image, _ string, turn orientation) error {
		size := turn.size(decoded.Bounds().Size())
		if ratio := float64(size.X*p.Size.Y) / float64(size.Y*p.Size.X); math.Abs(ratio-1) > 0.05 {
			return fmt.Errorf("the mask is %dx%d, but its image is %dx%d; give it the image's shape", size.X, size.Y, p.Size.X, p.Size.Y)
		}
		nearest := func(at, toSize, from, fromSize, imageSize, maskSize int) int {
			return int((float64(from) + (float64(at)+0.5)*float64(fromSize)/float64(toSize)) * float64(maskSize) / float64(imageSize))
		}
		classes = slices.Repeat([]float32{-1}, p.Frame.X*p.Frame.Y)
		for y := range p.To.Dy() {
			for x := range p.To.Dx() {
				at := image.Pt(nearest(x, p.To.Dx(), p.From.Min.X, p.From.Dx(), p.Size.X, size.X), nearest(y, p.To.Dy(), p.From.Min.Y, p.From.Dy(), p.Size.Y, size.Y))
				class, ok := classAt(decoded, turn.point(at, size))
				if !ok {
					return fmt.Errorf("the mask has a colour at %v; save it as a PNG in which each pixel's grey, or its index in a palette, is its class", at)
				}
				classes[(p.To.Min.Y+y)*p.Frame.X+p.To.Min.X+x] = float32(class)
			}
		}
		return nil
	})
	return classes, err
}

func classAt(mask image.Image, at image.Point) (class int, ok bool) {
	switch mask := mask.(type) {
	case *image.Paletted:
		return int(mask.ColorIndexAt(at.X, at.Y)), true
	case *image.Gray16:
		return int(mask.Gray16At(at.X, at.Y).Y), true
	}
	c := color.NRGBAModel.Convert(mask.At(at.X, at.Y)).(color.NRGBA)
	return int(c.R), c.R == c.G && c.G == c.B
}
