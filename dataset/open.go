package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/inputfile"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/npy"
	"github.com/qtool-dev/qtool/ir"
)

// Open binds sources to the signatures of m. A source is PATH, which feeds every signature whose inputs it holds,
// or SIGNATURE=PATH. A PATH is a file, a folder, a glob, or the word "random". The samples of several sources
// follow each other. The error names every bad file that is found. A file that changes afterwards fails to read.
//
// Text and token ids for a language model with prefill and decode signatures make a set of their own. Its signature is not
// in the model: it has the key "text", and one input, "tokens", which is equally long in all samples.
func Open(m *ir.Module, sources []string, opts Options) (Data, error) {
	return load(m, opts, func(l *loader) {
		for _, source := range sources {
			sets := l.sets
			key, path, keyed := strings.Cut(source, "=")
			if i := slices.IndexFunc(sets, func(s *Set) bool { return s.Signature.Key == key }); keyed && i >= 0 {
				sets, source = sets[i:i+1], path
			}
			read, err := l.locate(source)
			if errors.Is(err, fs.ErrNotExist) && strings.Contains(source, "=") {
				keys := lists.Map(sets, func(s *Set) string { return s.Signature.Key })
				err = fmt.Errorf("%w, and %q is none of the model's signatures %s", err, key, quoted(keys))
			}
			if err == nil {
				err = l.feed(sets, read)
			}
			l.faults = append(l.faults, err)
		}
	})
}

// FromTensors binds tensors to the signatures of m as [Open] does the arrays of an .npz file:
// by name, with the sample axis first. It does not copy numbers.
func FromTensors(m *ir.Module, arrays map[string]ir.Tensor, opts Options) (Data, error) {
	t := table{path: "tensors", columns: columns{}}
	for name, tensor := range arrays {
		t.columns[name] = func() (column, error) { return npy.FromTensor(tensor) }
	}
	return load(m, opts, func(l *loader) {
		l.faults = append(l.faults, l.feed(l.sets, func(*Set) []table { return []table{t} }))
	})
}

// loader gathers the samples of a module's signatures.
type loader struct {
	Options
	*store
	module *ir.Module
	// sets ends with that for the text of decoder, unless that is nil.
	sets    []*Set
	decoder *graph.Decoder
	// samples counts those of all sets so far.
	samples int
	// faults holds what is wrong so far, and may hold nil.
	faults []error
	// skipped is about a file of a foreign format. Where the others fail, it may be what the user meant.
	skipped error
	// These say which options found a use.
	usedSplit, usedSubfolder, usedImages, usedColumns, usedText bool
	// doubtedRaw keeps a folder of raw files to one note on their type.
	doubtedRaw bool
}

// reader reads a source for the signature of one set.
type reader func(*Set) []table

// unfit marks the error of a source that is not meant for a signature, and so may be for another.
type unfit struct{ error }

func load(m *ir.Module, opts Options, fill func(*loader)) (Data, error) {
	l := &loader{Options: opts, module: m, store: &store{sound: opts.Like.shared().sound}}
	l.columnNames = map[*ir.Value]precedent[[]string]{}
	maps.Copy(l.columnNames, opts.Like.shared().columnNames)
	l.spool.Limit = cmp.Or(opts.MaxUnpackedBytes, DefaultMaxUnpackedBytes)
	l.shelf.limit = l.spool.Limit
	for _, entry := range m.Entries() {
		l.sets = append(l.sets, &Set{Signature: entry, SequenceLength: max(0, opts.SequenceLength), module: m, store: l.store, bgr: opts.Images.BGR})
	}
	for _, pair := range opts.FeedBack {
		if err := feedBack(l.sets, pair); err != nil {
			return nil, err
		}
	}
	if l.decoder = graph.AsDecoder(m); l.decoder != nil {
		l.sets = append(l.sets, &Set{Signature: l.decoder.Text(), module: m, store: l.store, madeUp: true})
	}
	l.tokenizer = newLazyTokenizer(opts.Text, opts.Like.shared().tokenizer)
	fill(l)
	data := l.finish()
	err := inputfile.Join(l.faults...)
	switch {
	case err != nil && l.skipped != nil:
		err = inputfile.Join(append(l.faults, l.skipped)...)
	case err != nil:
	case len(data) == 0:
		err = errors.New("no samples were given; name a file or a folder of them with --data")
	default:
		err = l.checkUnused(data[0].parts[0].path)
	}
	if err != nil {
		l.close()
		return nil, err
	}
	return data, nil
}

// feed adds a source to each set that it fits. Its first fault says whether it may be meant for another.
func (l *loader) feed(sets []*Set, read reader) error {
	var misfits, faults []error
	for i, s := range sets {
		if s.madeUp && len(misfits) < i { // It takes only what no real signature does.
			return inputfile.Join(faults...)
		}
		parts, errs := l.bindAll(s, read)
		if _, mayFitAnother := errors.AsType[unfit](cmp.Or(errs...)); mayFitAnother && len(sets) > 1 && !s.madeUp {
			misfits = append(misfits, fmt.Errorf("for signature %q: %w", s.Signature.Key, inputfile.Join(errs...)))
			continue
		}
		s.parts, faults = append(s.parts, parts...), append(faults, errs...)
	}
	if len(misfits) < len(sets) {
		return inputfile.Join(faults...)
	}
	return errors.Join(misfits...)
}

func (l *loader) bindAll(s *Set, read reader) (parts []*part, faults []error) {
	inputs := s.inputs()
	if i := slices.IndexFunc(inputs, func(in input) bool { return in.Bytes() > npy.MaxRowBytes }); i >= 0 {
		return nil, []error{unfit{fmt.Errorf("input %s takes %d bytes, but a sample may have at most %d", inputs[i], inputs[i].Bytes(), npy.MaxRowBytes)}}
	}
	tables := read(s)
	if err := l.spool.Flush(); err != nil {
		culprit := slices.IndexFunc(tables, func(t table) bool { return errors.Is(t.err, err) })
		return nil, []error{inFile(tables[max(culprit, 0)].path, withLimitFlag(err))}
	}
	for _, t := range tables {
		var p *part
		err := t.err
		if err == nil && s.madeUp && !t.tokenized && !t.random {
			t, err = l.idTable(t, s)
		}
		if err == nil {
			p, err = l.bind(t, s)
		}
		if err != nil {
			faults = append(faults, inFile(t.path, withLimitFlag(err)))
		} else {
			parts = append(parts, p)
		}
	}
	return parts, faults
}

func (l *loader) finish() (data Data) {
	for _, s := range l.sets {
		if s.madeUp && s.parts != nil {
			l.faults = append(l.faults, l.evenOut(s, len(data) > 0))
		}
		total := 0
		for _, p := range s.parts {
			p.first, total = total, total+p.rows
		}
		if total == 0 {
			continue
		}
		l.faults = append(l.faults, l.settleLabels(s))
		s.picks = lists.Below(total)
		s.ordered = s.SequenceLength > 0 || len(s.FeedBack) > 0 || assignsVariable(s.Signature.Func, map[*ir.Func]bool{})
		if s.ordered {
			s.divide()
		}
		l.doubtWaveform(s)
		if s = s.limited(l.Limit); l.Check {
			l.faults = append(l.faults, l.check(s)...)
		}
		data = append(data, s)
	}
	return data
}

// checkUnused speaks of options that had no effect, since the user expects one.
func (l *loader) checkUnused(path string) error {
	if l.Split != "" && !l.usedSplit {
		return fmt.Errorf("%s: --split %s needs a folder, or a table with a column named split", path, l.Split)
	}
	if o := l.Images; !l.usedImages && (o.Resize != "" || o.NoAntialias || o.RawPixels || o.BGR || len(o.Mean)+len(o.Std) > 0) {
		l.notef("%s is used as it is: resizing, normalization and --bgr apply only to image files", path)
	}
	if !l.usedColumns && len(l.Columns) > 0 {
		l.notef("%s is used whole: --columns applies only to CSV and TSV files", path)
	}
	if !l.usedText && l.Text.Column != "" {
		l.notef("%s is not read as text: --text-column applies only to tables and JSON Lines, for a model that takes tokens", path)
	}
	return nil
}
