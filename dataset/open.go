package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/dataset/internal/picture"
	"github.com/qtool-dev/qtool/internal/npy"
	"github.com/qtool-dev/qtool/ir"
)

// Open binds sources to the signatures of m. A source is PATH, which feeds every signature whose inputs it holds,
// or SIGNATURE=PATH. A PATH is a file, a folder, a glob, or the word "random". The samples of several sources
// follow each other.
func Open(m *ir.Module, sources []string, opts Options) (Data, error) {
	return load(m, opts, func(l *loader) error {
		for _, source := range sources {
			sets := l.sets
			key, path, keyed := strings.Cut(source, "=")
			if i := slices.IndexFunc(sets, func(s *Set) bool { return s.Signature.Key == key }); keyed && i >= 0 {
				sets, source = sets[i:i+1], path
			}
			read, err := l.locate(source)
			if errors.Is(err, fs.ErrNotExist) && strings.Contains(source, "=") {
				keys := each(sets, func(s *Set) string { return s.Signature.Key })
				err = fmt.Errorf("%w, and %q is none of the model's signatures %s", err, key, quoted(keys))
			}
			if err == nil {
				err = l.feed(sets, read)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// FromTensors binds tensors to the signatures of m as [Open] does the arrays of an .npz file:
// by name, with the sample axis first. It does not copy numbers.
func FromTensors(m *ir.Module, arrays map[string]ir.Tensor, opts Options) (Data, error) {
	t := table{path: "tensors", columns: columns{}}
	for name, tensor := range arrays {
		t.columns[name] = func() (column, error) { return npy.FromTensor(tensor) }
	}
	return load(m, opts, func(l *loader) error {
		return l.feed(l.sets, func([]input) ([]table, error) { return []table{t}, nil })
	})
}

// loader gathers the samples of a module's signatures.
type loader struct {
	Options
	*store
	module *ir.Module
	sets   []*Set
	// samples counts those of all sets so far.
	samples int
	// These say which options found a use.
	usedSplit, usedImages, usedColumns bool
}

// reader reads a source for the inputs of one signature.
type reader func([]input) ([]table, error)

// unfit marks the error of a source that is not meant for a signature, and so may be for another.
type unfit struct{ error }

func load(m *ir.Module, opts Options, fill func(*loader) error) (Data, error) {
	l := &loader{Options: opts, module: m, store: &store{sound: opts.Like.shared().sound}}
	l.columnNames = map[*ir.Value]precedent[[]string]{}
	maps.Copy(l.columnNames, opts.Like.shared().columnNames)
	l.spool.Limit = cmp.Or(opts.MaxUnpackedBytes, DefaultMaxUnpackedBytes)
	for _, entry := range m.Entries() {
		l.sets = append(l.sets, &Set{Signature: entry, SequenceLength: max(0, opts.SequenceLength), store: l.store, bgr: opts.Images.BGR})
	}
	for _, pair := range opts.FeedBack {
		if err := feedBack(l.sets, pair); err != nil {
			return nil, err
		}
	}
	var data Data
	err := fill(l)
	if err == nil {
		data, err = l.finish()
	}
	if err != nil {
		l.close()
	}
	return data, withLimitFlag(err)
}

// withLimitFlag adds the remedy to an error that a limit caused.
func withLimitFlag(err error) error {
	switch {
	case errors.Is(err, npy.ErrSpoolFull):
		return fmt.Errorf("%w; raise --max-unpacked-bytes, or save the samples as arrays with numpy.savez, which need no unpacking", err)
	case errors.Is(err, picture.ErrTooLarge):
		return fmt.Errorf("%w; shrink it, or raise --max-pixels", err)
	}
	return err
}

// feed adds a source to each set that it fits.
func (l *loader) feed(sets []*Set, read reader) error {
	var misfits []error
	for _, s := range sets {
		parts, err := l.bindAll(s.inputs(), read)
		if _, mayFitAnother := errors.AsType[unfit](err); mayFitAnother && len(sets) > 1 {
			misfits = append(misfits, fmt.Errorf("for signature %q: %w", s.Signature.Key, err))
		} else if err != nil {
			return err
		}
		s.parts = append(s.parts, parts...)
	}
	if len(misfits) < len(sets) {
		return nil
	}
	return errors.Join(misfits...)
}

func (l *loader) bindAll(inputs []input, read reader) ([]*part, error) {
	if i := slices.IndexFunc(inputs, func(in input) bool { return in.Bytes() > npy.MaxRowBytes }); i >= 0 {
		return nil, unfit{fmt.Errorf("input %s takes %d bytes, but a sample may have at most %d", inputs[i], inputs[i].Bytes(), npy.MaxRowBytes)}
	}
	tables, err := read(inputs)
	if err == nil {
		err = l.spool.Flush()
	}
	if err != nil {
		return nil, err
	}
	parts := make([]*part, len(tables))
	for i, t := range tables {
		if parts[i], err = l.bind(t, inputs); err != nil {
			return nil, inFile(t.path, err)
		}
	}
	return parts, nil
}

// inFile names the file that an error is about, once.
func inFile(path string, err error) error {
	if failure, ok := err.(*fs.PathError); ok && failure.Path == path { //nolint:errorlint // A wrapped one has more to say.
		err = failure.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}

func (l *loader) finish() (Data, error) {
	var data Data
	for _, s := range l.sets {
		total := 0
		for _, p := range s.parts {
			p.first, total = total, total+p.rows
		}
		if total == 0 {
			continue
		}
		if err := l.settleLabels(s); err != nil {
			return nil, err
		}
		s.picks = count(total)
		s.ordered = s.SequenceLength > 0 || len(s.FeedBack) > 0 || assignsVariable(s.Signature.Func, map[*ir.Func]bool{})
		if s.ordered {
			s.divide()
		}
		data = append(data, s.limited(l.Limit))
	}
	if len(data) == 0 {
		return nil, errors.New("no samples were given; name a file or a folder of them with --data")
	}
	return data, l.checkUnused(data[0].parts[0].path)
}

// checkUnused speaks of options that had no effect, since the user expects one.
func (l *loader) checkUnused(path string) error {
	if l.Split != "" && !l.usedSplit {
		return fmt.Errorf("%s: --split %s needs a folder, or a table with a column named split", path, l.Split)
	}
	if o := l.Images; !l.usedImages && (o.Resize != "" || o.BGR || len(o.Mean)+len(o.Std) > 0) {
		l.notef("%s is used as it is: resizing, normalization and --bgr apply only to image files", path)
	}
	if !l.usedColumns && len(l.Columns) > 0 {
		l.notef("%s is used whole: --columns applies only to CSV and TSV files", path)
	}
	return nil
}
