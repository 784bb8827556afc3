package main

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/inputfile"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
	"github.com/urfave/cli/v2"
)

// samplesFlag names sources of samples, as --data and --eval do.
func samplesFlag(name, usage string, required bool) cli.Flag {
	usage += ": a file, folder or glob, or \"random\", perhaps after SIGNATURE="
	return &cli.StringSliceFlag{Name: name, Usage: usage, Required: required, TakesFile: true, KeepSpace: true}
}

// dataFlags say how sources become samples, on every command that reads them.
var dataFlags = []cli.Flag{
	countFlag("limit", "use at most `N` samples of each set, spread over the classes", "all"),
	countFlag("sequence-length", "carry all state for `N` samples, then reset it", "none"),
	&cli.StringSliceFlag{Name: "feed-back", Usage: "feed an output to an input of the next sample: `OUTPUT=INPUT`"},

	&cli.StringFlag{Name: "split", Usage: "take this split of a manifest or folder: `DATA[,EVAL]`, for --data and for --eval"},
	&cli.StringFlag{Name: "label-column", Usage: "take labels from `COLUMN`, a name or a number from 1", DefaultText: "label"},
	&cli.StringFlag{Name: "columns", Usage: "take a table's values from the columns in `LIST`, such as x,y,z or 2-43", DefaultText: "the rest"},
	&cli.StringFlag{Name: "classes", Usage: "read the names of the model's classes, in order, from `FILE`", TakesFile: true},
	&cli.IntFlag{Name: "label-offset", Usage: "add `N` to each label"},

	&cli.StringFlag{Name: "tokenizer", Usage: "turn text into tokens with `FILE`: a tokenizer.json, a SentencePiece model, or their folder", TakesFile: true},
	&cli.StringFlag{Name: "text-column", Usage: "take text from the column or key `NAME`", DefaultText: "text"},

	choiceFlag("resize", "fit images to the model by this `METHOD` (stretch by default)", "", "stretch", "crop", "pad"),
	&cli.BoolFlag{Name: "no-antialias", Usage: "resize as OpenCV and TensorFlow do, not as Pillow does", DisableDefaultText: true},
	&cli.IntFlag{Name: "pad-value", Usage: "pad images with this `GREY`, from 0 to 255"},
	choiceFlag("normalize", "scale pixels by this `CONVENTION`", "", "0..1", "-1..1", "0..255", "imagenet", "caffe"),
	&cli.StringFlag{Name: "mean", Usage: "subtract `VALUES` from pixels of 0 to 255: one, or one a channel, as in 123.7,116.3,103.5"},
	&cli.StringFlag{Name: "std", Usage: "then divide by `VALUES`"},
	&cli.BoolFlag{Name: "raw-pixels", Usage: "take pixels as stored, up to 65535 in a 16-bit image, before any --mean and --std", DisableDefaultText: true},
	&cli.BoolFlag{Name: "bgr", Usage: "put an image's blue channel first", DisableDefaultText: true},

	countFlag("max-pixels", "refuse an image of more than `N` pixels", strconv.Itoa(dataset.DefaultMaxPixels)+orLess),
	countFlag("max-unpacked-bytes", "unpack at most `N` bytes of compressed or text samples", strconv.Itoa(dataset.DefaultMaxUnpackedBytes)),
}

// conventions holds the choices of --normalize.
var conventions = map[string]dataset.ImageOptions{
	"0..1":     {Std: []float32{255}},
	"-1..1":    {Mean: []float32{127.5}, Std: []float32{127.5}},
	"0..255":   {Std: []float32{1}},
	"imagenet": {Mean: []float32{123.675, 116.28, 103.53}, Std: []float32{58.395, 57.12, 57.375}},
	"caffe":    {Mean: []float32{103.939, 116.779, 123.68}, BGR: true},
}

// openData gives the sources that --data or --eval names, or nil if it names none. The caller closes the result.
// Asked for the first, it opens and checks both, so that one error names every bad file before any work.
func (c *call) openData(m *ir.Module, flag string) (dataset.Data, error) {
	if flag == "eval" {
		return c.eval, nil
	}
	text, err := c.textOptions()
	if err != nil {
		return nil, err
	}
	// Calibration begins by reading every sample, and these have little else to do. bench reads only a few.
	trusting := c.String("effort") == "fast" || slices.Contains([]string{"calibrate", "bench"}, c.name)
	data, err := c.openSamples(m, "data", text, nil, !trusting)
	if statusOf(err) == exitUsage {
		return nil, err
	}
	eval, evalErr := c.openSamples(m, "eval", text, data, true)
	checkData := func() error {
		if !trusting {
			return err
		}
		checked, err := c.openSamples(m, "data", text, nil, true)
		checked.Close()
		return err
	}
	if err != nil || evalErr != nil {
		data.Close()
		eval.Close()
		return nil, inputfile.Join(cmp.Or(checkData(), err), evalErr)
	}
	c.eval, c.checkData = eval, checkData
	c.note(slices.Concat(data.Windows(), eval.Windows())...)
	c.warn(slices.Concat(data.Notes(), eval.Notes())...)
	c.fitThreads(slices.Concat(data, eval))
	return data, nil
}

func (c *call) openSamples(m *ir.Module, flag string, text dataset.TextOptions, like dataset.Data, check bool) (dataset.Data, error) {
	sources := c.StringSlice(flag)
	if len(sources) == 0 {
		return nil, nil
	}
	opts, err := c.dataOptions(flag)
	if err != nil {
		return nil, err
	}
	opts.Text, opts.Like, opts.Check, opts.Progress = text, like, check, c.progress()
	data, err := dataset.Open(m, sources, opts)
	if err != nil {
		return nil, err
	}
	for _, output := range c.outputFlags {
		if err := c.checkApart(output, append(data.Files(), opts.Text.TokenizerName)); err != nil {
			data.Close()
			return nil, err
		}
	}
	return data, nil
}

// withOtherFaults names all the bad files of --data, if it was taken on trust and one has ended the work.
func (c *call) withOtherFaults(err error) error {
	if _, bad := errors.AsType[inputfile.Fault](err); !bad || c.checkData == nil || errors.Is(err, inputfile.ErrChanged) {
		return err
	}
	return cmp.Or(c.checkData(), err)
}

func (c *call) dataOptions(flag string) (opts dataset.Options, err error) {
	opts = dataset.Options{
		Limit:            c.Int("limit"),
		SequenceLength:   c.Int("sequence-length"),
		FeedBack:         c.StringSlice("feed-back"),
		LabelColumn:      c.String("label-column"),
		Columns:          commaList(c.String("columns")),
		LabelOffset:      c.Int("label-offset"),
		MaxUnpackedBytes: int64(c.Int("max-unpacked-bytes")),
	}
	dataSplit, evalSplit, _ := strings.Cut(c.String("split"), ",")
	if opts.Split = dataSplit; flag == "eval" {
		opts.Split = evalSplit
	}
	if opts.Images, err = c.imageOptions(); err == nil && c.IsSet("classes") && c.classes == nil {
		c.classes, err = inputfile.Decode(c.String("classes"), func(text []byte) ([]string, error) { return dataset.ReadClasses(bytes.NewReader(text)) })
	}
	opts.Classes = c.classes
	return opts, err
}

func (c *call) imageOptions() (opts dataset.ImageOptions, err error) {
	opts = conventions[c.String("normalize")]
	if c.IsSet("normalize") && (c.IsSet("mean") || c.IsSet("std")) {
		return opts, usageError("give either --normalize, or --mean and --std")
	}
	if c.IsSet("normalize") && c.Bool("raw-pixels") {
		return opts, usageError("--normalize is for pixels from 0 to 255; with --raw-pixels, give --mean and --std in the stored units")
	}
	opts.NoAntialias, opts.RawPixels = c.Bool("no-antialias"), c.Bool("raw-pixels")
	if c.Bool("bgr") && !opts.BGR { // A convention's values are for red, green and blue.
		opts.BGR, opts.Mean, opts.Std = true, slices.Clone(opts.Mean), slices.Clone(opts.Std)
		slices.Reverse(opts.Mean)
		slices.Reverse(opts.Std)
	}
	grey := c.Int("pad-value")
	if grey < 0 || grey > 255 {
		return opts, usageError("--pad-value must be from 0 to 255, not %d", grey)
	}
	opts.Resize, opts.PadValue, opts.MaxPixels = c.String("resize"), uint8(grey), c.limit(pixelBound)
	mean, meanErr := c.numbers("mean")
	std, stdErr := c.numbers("std")
	narrow := func(x float64) float32 { return float32(x) }
	opts.Mean, opts.Std = slices.Concat(opts.Mean, lists.Map(mean, narrow)), slices.Concat(opts.Std, lists.Map(std, narrow))
	return opts, cmp.Or(meanErr, stdErr)
}

func commaList(text string) []string {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
