package dataset

// Options say how sources become samples. The zero value suits arrays.
type Options struct {
	// Limit, if positive, is the most samples of each set: the first of an ordered set,
	// and otherwise a seeded choice that is spread over the classes.
	Limit int
	// SequenceLength, if positive, carries all state for that many samples and then resets it.
	SequenceLength int
	// FeedBack holds pairs of the form OUTPUT=INPUT. Such an input starts each sequence at the value
	// in the data, or at zero if there is none.
	FeedBack []string
	// LabelOffset is added to each class index.
	LabelOffset int
	// MaxUnpackedBytes bounds the temporary file. If it is 0, [DefaultMaxUnpackedBytes] does.
	MaxUnpackedBytes int64
}

// DefaultMaxUnpackedBytes is the default of [Options.MaxUnpackedBytes].
const DefaultMaxUnpackedBytes = 32 << 30
