package dataset

import (
	"cmp"
	"slices"

	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

// Data holds a set for each signature that has samples, in the order of [ir.Module.Entries].
type Data []*Set

// Close frees the files behind the sets and their subsets.
func (d Data) Close() error {
	var err error
	for _, s := range d {
		err = cmp.Or(err, s.store.close())
	}
	return err
}

// Files lists the files that the samples come from, manifests included.
func (d Data) Files() []string { return slices.Clone(d.shared().files) }

// Notes says what a user should know of how the sources were read, such as that files were skipped.
func (d Data) Notes() []string { return slices.Clone(d.shared().notes) }

func (d Data) shared() *store {
	if len(d) == 0 {
		return &store{}
	}
	return d[0].store
}

// Set is the samples of one signature.
type Set struct {
	// Signature is the one that the samples feed.
	Signature ir.Signature
	// Classes holds the name of each [Sample.Label], as far as the options, the model or the samples give them.
	Classes []string
	// FeedBack lists the inputs that take an output of the sample before, within a sequence.
	FeedBack []FeedBack
	// SequenceLength is that of [Options]. If it is positive, the state of fused recurrent ops carries over too.
	SequenceLength int

	module  *ir.Module
	store   *store
	parts   []*part
	picks   []int // for each sample, its index among those of all parts
	ordered bool
	bgr     bool
	madeUp  bool  // The signature is a decoder's text.
	starts  []int // the samples that begin a sequence, in an ordered set
}

// FeedBack joins an output to an input. Both are positions in the signature's ports.
type FeedBack struct{ Output, Input int }

// Span is the samples from Start up to, but not including, End.
type Span struct{ Start, End int }

// Sample is the inputs of one call of a signature.
type Sample struct {
	// Inputs holds real values, in the order of the signature's ports. Their shapes must not be changed in place.
	Inputs []ir.Tensor
	// Label is the index of the true class, or -1 if the set is not labelled.
	Label int
	// Target holds the sample's row of the labels array as float32, whatever that is: a class, regression
	// values or a mask. A mask from a file has the height and width of the image input, and -1 in its padding.
	// Its Data is nil if there are no such labels.
	Target ir.Tensor
	// Boxes holds the objects in an image. It is nil unless the sources give boxes, and empty for an image without any.
	Boxes []Box
	// Rate is the number of frames in a second of a WAV file, and otherwise 0.
	Rate int
	// Index is the sample's position in the sources, before any limit or subset.
	Index int
	// Name tells a user where to find the sample, and File is the file that holds it.
	Name, File string

	// read holds each input as its source has it, and lends its buffer to the next sample.
	read []ir.Tensor
}

// Box is an object in an image. Its sides are shares of the width and height of the image as the model gets it.
type Box struct {
	Class                    int
	Left, Top, Right, Bottom float64
	// Crowd marks a region of many objects, which a detector may find or miss.
	Crowd bool
}

// Len is the number of samples.
func (s *Set) Len() int { return len(s.picks) }

// Index returns the [Sample.Index] of sample i, without reading it.
func (s *Set) Index(i int) int { return s.picks[i] }

// Labelled reports whether every sample has a class.
func (s *Set) Labelled() bool {
	return s.parts[0].labels != nil
}

// Ordered reports whether state carries from one sample to the next.
func (s *Set) Ordered() bool { return s.ordered }

// Sequences divides the set into the runs through which state carries. In a set that is not ordered,
// each sample is one.
func (s *Set) Sequences() []Span {
	starts := s.starts
	if !s.ordered {
		starts = lists.Below(s.Len())
	}
	spans := make([]Span, len(starts))
	end := s.Len()
	for i, start := range slices.Backward(starts) {
		spans[i], end = Span{start, end}, start
	}
	return spans
}

// Subset returns the samples at the given indices, in that order.
// Samples that followed each other in a sequence still do; any other sample begins one.
func (s *Set) Subset(indices []int) *Set {
	subset := *s
	subset.picks, subset.starts = make([]int, len(indices)), nil
	for i, index := range indices {
		subset.picks[i] = s.picks[index]
		_, begins := slices.BinarySearch(s.starts, index)
		if s.ordered && (begins || i == 0 || indices[i-1] != index-1) {
			subset.starts = append(subset.starts, i)
		}
	}
	return &subset
}

// Read fills into with sample i, and reuses its buffers. It may be called from several goroutines.
func (s *Set) Read(i int, into *Sample) error {
	p, row := s.locate(i)
	into.Index, into.Name, into.File = s.picks[i], p.sampleName(row), p.path
	if p.images {
		into.File = into.Name
	}
	if err := p.read(row, into); err != nil {
		return inFile(into.Name, withLimitFlag(err))
	}
	return nil
}

func (s *Set) locate(i int) (p *part, row int) {
	at, found := slices.BinarySearchFunc(s.parts, s.picks[i], func(p *part, index int) int { return p.first - index })
	if !found {
		at--
	}
	return s.parts[at], s.picks[i] - s.parts[at].first
}
