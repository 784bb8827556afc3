package dataset

import (
	"cmp"
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/dataset/internal/picture"
	"github.com/qtool-dev/qtool/ir"
)

// raster is the way in which a tensor holds an image.
type raster struct {
	size          image.Point
	channels      int
	channelsFirst bool
}

// rasterOf reads a shape as NHWC, NCHW or grey, with or without the N.
func rasterOf(shape ir.Shape) (raster, bool) {
	if len(shape) == 4 && shape[0] == 1 {
		shape = shape[1:]
	}
	isChannels := func(n int) bool { return n == 1 || n == 3 || n == 4 }
	switch {
	case len(shape) != 3 || shape.Elements() == 0:
		return raster{}, false
	case isChannels(shape[2]):
		return raster{image.Pt(shape[1], shape[0]), shape[2], false}, true
	}
	return raster{image.Pt(shape[2], shape[1]), shape[0], true}, isChannels(shape[0])
}

func (r raster) shape() ir.Shape {
	if r.channelsFirst {
		return ir.Shape{r.channels, r.size.Y, r.size.X}
	}
	return ir.Shape{r.size.Y, r.size.X, r.channels}
}

// strides gives the elements from one pixel, and from one channel, to the next.
func (r raster) strides() (pixel, channel int) {
	if r.channelsFirst {
		return 1, r.size.X * r.size.Y
	}
	return r.channels, 1
}

// colourOf gives the position in RGBA of a channel of the model's.
func colourOf(channel int, bgr bool) int {
	if bgr && channel < 3 {
		return 2 - channel
	}
	return channel
}

// imageReader turns image files into samples of one input.
type imageReader struct {
	raster
	frame picture.Frame
	bgr   bool
	// A channel's real values are (x - mean) / std.
	mean, std []float32
	// raw says that x goes up to 65535 in an image of 16 bits, and not to 255. whole says that the input takes no fractions.
	raw, whole bool
}

func (l *loader) readImages(source string, entries []entry, inputs []input) (table, error) {
	in, err := onlyInput(inputs, "images")
	if err != nil {
		return table{}, err
	}
	r, err := l.newImageReader(in)
	if err != nil {
		return table{}, err
	}
	l.usedImages = true
	t := table{path: source, images: true, name: func(row int) string { return entries[row].path }}
	photos := make([]photo, len(entries))
	for i, e := range entries {
		photos[i].file, photos[i].err = versionOf(e.path)
	}
	const looked = 8
	for i := 0; i < len(photos) && !r.raw; i += (len(photos) + looked - 1) / looked {
		if photos[i].err == nil && picture.IsDeep(photos[i].file.Section()) {
			l.notef("%s has 16 bits a channel, so its values are divided by %d to lie from 0 to 255, before any normalization; "+
				"if the model takes them as stored, as for depth or temperature, give --raw-pixels", entries[i].path, picture.DeepStep)
			break
		}
	}
	t.columns = columns{in.port: ready(computed{len(entries), func(row int, buffer []byte) (ir.Tensor, error) {
		return photos[row].read(r, &l.shelf, buffer)
	}})}
	if slices.ContainsFunc(entries, entry.annotated) {
		t.annotate = func(row int, into *Sample) (err error) {
			if e := entries[row]; e.mask != "" {
				into.Target, err = photos[row].readMask(e.mask, r.frame, &l.shelf)
				return err
			}
			return l.addBoxes(entries[row].objects, r.frame, photos[row].placed, into)
		}
	} else if slices.ContainsFunc(entries, func(e entry) bool { return e.label != label{} }) {
		t.label = func(row int) label { return entries[row].label }
	}
	return t, nil
}

func (l *loader) newImageReader(in input) (*imageReader, error) {
	o := l.Images
	layout, ok := rasterOf(in.Shape)
	if !ok || in.accepts(ir.Float32) != nil || layout.size == image.Pt(1, 1) && len(in.Dynamic) == 0 {
		return nil, unfit{fmt.Errorf("input %s is not an image: [1,H,W,C] or [1,C,H,W] with 1, 3 or 4 channels; prepare its samples as arrays", in)}
	}
	fit := cmp.Or(picture.Fit(o.Resize), picture.Stretch)
	if !slices.Contains([]picture.Fit{picture.Stretch, picture.Crop, picture.Pad}, fit) {
		return nil, fmt.Errorf("--resize takes stretch, crop or pad, not %q", o.Resize)
	}
	_, most := in.dtype().Limits()
	r := &imageReader{raster: layout, bgr: o.BGR && layout.channels > 1, raw: o.RawPixels || most >= math.MaxUint16 && len(o.Mean)+len(o.Std) == 0, whole: most > 0}
	r.frame = picture.Frame{Size: layout.size, Fit: fit, NoAntialias: o.NoAntialias, Background: o.PadValue, MaxPixels: cmp.Or(o.MaxPixels, DefaultMaxPixels)}
	// A converter stores 1 for a size that it leaves open.
	takes := func(x, y int) bool {
		return in.fits(raster{image.Pt(x, y), layout.channels, layout.channelsFirst}.shape())
	}
	if layout.size.X == 1 && takes(2, layout.size.Y) {
		r.frame.Size.X = 0
	}
	if layout.size.Y == 1 && takes(layout.size.X, 2) {
		r.frame.Size.Y = 0
	}
	norm, err := l.normalization(in)
	if err == nil {
		err = r.normalize(norm)
	}
	return r, err
}

func (l *loader) normalization(in input) (ir.Normalization, error) {
	if o := l.Images; len(o.Mean)+len(o.Std) > 0 {
		if len(o.Mean) > 0 && len(o.Std) > 0 && slices.Max(o.Mean) > 0 && slices.Max(o.Mean) < 1 && slices.Max(o.Std) < 1 {
			l.notef("--mean and --std are in pixel values, from 0 to 255; if yours are for pixels from 0 to 1, multiply them by 255")
		}
		return ir.Normalization{Mean: o.Mean, Std: o.Std}, nil
	}
	if _, hi := in.dtype().Limits(); hi >= 255 || l.Images.RawPixels {
		return ir.Normalization{}, nil
	}
	if norm, stated := statedNormalization(l.module, in); stated {
		return norm, nil
	}
	return ir.Normalization{}, fmt.Errorf("the model does not say what pixel values input %q takes, and a wrong guess would ruin it; "+
		"give those of its training, with --normalize 0..1, -1..1, 0..255, imagenet or caffe, or with --mean and --std; --raw-pixels takes them as stored", in.port)
}

// statedNormalization is that of the model's metadata.
func statedNormalization(m *ir.Module, in input) (norm ir.Normalization, stated bool) {
	if i := slices.Index(m.Funcs[0].Inputs, in.Value); i >= 0 && i < len(m.Normalization) {
		norm = m.Normalization[i]
	}
	return norm, len(norm.Std) > 0
}

func (r *imageReader) normalize(norm ir.Normalization) error {
	if len(norm.Mean) > 1 && len(norm.Mean) != r.channels || len(norm.Std) > 1 && len(norm.Std) != r.channels {
		return fmt.Errorf("the mean is %v and the deviation %v, but the input's channels number %d; give --mean and --std one value, or one for each",
			norm.Mean, norm.Std, r.channels)
	}
	at := func(values []float32, channel int, otherwise float32) float32 {
		if len(values) == 0 {
			return otherwise
		}
		return values[channel%len(values)]
	}
	for c := range r.channels {
		mean, std := at(norm.Mean, c, 0), at(norm.Std, c, 1)
		if !(std > 0) || math.IsInf(float64(std+mean), 0) || math.IsNaN(float64(mean)) {
			return fmt.Errorf("cannot normalize with mean %v and deviation %v; give a finite --mean and a positive --std", mean, std)
		}
		r.mean, r.std = append(r.mean, mean), append(r.std, std)
	}
	return nil
}

// levels gives the values of an image in the order of the input: a byte each, or two if it is deep.
func (r *imageReader) levels(img picture.Picture) []byte {
	if r.channels == 1 {
		for i, pixel := range img.Pixels { // BT.601 luma
			img.Pixels[i][0] = uint16((19595*int64(pixel[0]) + 38470*int64(pixel[1]) + 7471*int64(pixel[2]) + 1<<15) >> 16)
		}
	}
	if img.Deep {
		return arrange[uint16](r, img)
	}
	return arrange[uint8](r, img)
}

func arrange[T uint8 | uint16](r *imageReader, img picture.Picture) []byte {
	levels := make([]T, len(img.Pixels)*r.channels)
	pixelStride, channelStride := raster{img.Frame, r.channels, r.channelsFirst}.strides()
	for c := range r.channels {
		colour, to := colourOf(c, r.bgr), levels[c*channelStride:]
		for i := range img.Pixels {
			to[i*pixelStride] = T(img.Pixels[i][colour])
		}
	}
	return ir.NewTensor(ir.Shape{len(levels)}, levels).Data
}

// tensor turns levels into real values.
func (r *imageReader) tensor(levels []byte, size image.Point, deep bool, buffer []byte) ir.Tensor {
	layout := raster{size, r.channels, r.channelsFirst}
	t := ir.Tensor{Type: ir.Type{DType: ir.Float32, Shape: layout.shape()}}
	t.Data = slices.Grow(buffer[:0], t.Bytes())[:t.Bytes()]
	values := ir.View[float32](t.Data)
	pixelStride, channelStride := layout.strides()
	for c := range r.channels {
		mean, std, first := r.mean[c], r.std[c], c*channelStride
		end := first + size.X*size.Y*pixelStride
		if deep {
			for i, words := first, ir.View[uint16](levels); i < end; i += pixelStride {
				values[i] = (r.fromDeep(words[i]) - mean) / std
			}
			continue
		}
		var reals [256]float32
		for level := range reals {
			reals[level] = (float32(level) - mean) / std
		}
		for i := first; i < end; i += pixelStride {
			values[i] = reals[levels[i]]
		}
	}
	return t
}

func (r *imageReader) fromDeep(level uint16) float32 {
	switch x := float32(level); {
	case r.raw:
		return x
	case r.whole:
		return float32(math.Round(float64(x / picture.DeepStep)))
	default:
		return x / picture.DeepStep
	}
}
