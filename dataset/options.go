package dataset

// Options say how sources become samples. The zero value suits arrays.
// Messages name each option by its command-line flag.
type Options struct {
	// Limit, if positive, is the most samples of each set: the first of an ordered set,
	// and otherwise a seeded choice that is spread over the classes.
	Limit int
	// SequenceLength, if positive, carries all state for that many samples and then resets it.
	SequenceLength int
	// FeedBack holds pairs of the form OUTPUT=INPUT. Such an input starts each sequence at the value
	// in the data, or at zero if there is none.
	FeedBack []string

	// Split keeps the rows of a table whose column "split" has this value. Of a folder it takes
	// the subfolder of this name, or else those rows of the folder's one manifest.
	Split string
	// LabelColumn is the column, key or array that holds labels. A column may be given by its number, from 1.
	// The default is one named "label" or "labels".
	LabelColumn string
	// Columns lists the columns of a table that make a sample, in order: names, numbers, or ranges such as "2-43".
	Columns []string
	// Classes names the classes in the order of the model's scores, for class folders and labels that are text.
	// The default is the list in the model, or else the names that occur, sorted.
	Classes []string
	// LabelOffset is added to each class index.
	LabelOffset int

	// Images says how image files become samples.
	Images ImageOptions
	// Text says how text becomes samples.
	Text TextOptions

	// Like, if not nil, is other data of the same module, such as its calibration samples. Files must agree with
	// those in the order of their named columns and in their sample rate, as they must with each other.
	Like Data

	// Check has [Open] read every sample once, so that its error also names the files that would only fail in use,
	// such as an image that is cut short or an array with a NaN.
	Check bool
	// Progress, if not nil, is told how far that has come. Calls do not overlap.
	Progress func(stage string, done, total int)

	// MaxUnpackedBytes bounds the temporary file. If it is 0, [DefaultMaxUnpackedBytes] does.
	// Resized images are kept within it too, and those that do not fit are decoded each time that they are read.
	MaxUnpackedBytes int64
}

// ImageOptions say how image files become samples.
type ImageOptions struct {
	// Resize is "stretch" (the default), "crop" or "pad".
	Resize string
	// NoAntialias resizes as OpenCV and TensorFlow do by default, and not as Pillow does.
	NoAntialias bool
	// RawPixels takes the values of a 16-bit image from 0 to 65535, where they are otherwise scaled to 0 to 255.
	// Only Mean and Std then normalize, and both may be empty.
	RawPixels bool
	// PadValue is the grey of padding.
	PadValue uint8
	// A pixel value x, from 0 to 255, becomes (x - Mean) / Std. Each list has one entry, or one for each channel
	// in the model's order. If both are empty, the model's metadata must give them, unless it takes plain integers.
	Mean, Std []float32
	// BGR puts blue first.
	BGR bool
	// MaxPixels bounds the size of an image. If it is 0, [DefaultMaxPixels] does.
	MaxPixels int
}

// TextOptions say how text becomes samples.
type TextOptions struct {
	// Tokenizer is the contents of a tokenizer.json or of a SentencePiece model. It is parsed only when it is needed.
	Tokenizer []byte
	// TokenizerName is what messages call it.
	TokenizerName string
	// Start, if not nil, holds the tokens that begin each window of running text, in place of the tokenizer's own.
	Start []int
	// Column is the column or key that holds the text. A column may be given by its number, from 1.
	// The default is one named "text", or else the only one with text.
	Column string
}

// The limits that apply where [Options] set none.
const (
	DefaultMaxUnpackedBytes = 32 << 30
	DefaultMaxPixels        = 128 << 20
)
