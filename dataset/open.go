package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/npy"
	"github.com/qtool-dev/qtool/ir"
)

// Open binds sources to the signatures of m. A source is PATH, which feeds every signature whose inputs it holds,
// or SIGNATURE=PATH. The samples of several sources follow each other.
func Open(m *ir.Module, sources []string, opts Options) (Data, error) {
	return load(m, opts, func(l *loader) error {
		for _, source := range sources {
			sets := l.sets
			key, path, _ := strings.Cut(source, "=")
			if i := slices.IndexFunc(sets, func(s *Set) bool { return s.Signature.Key == key }); i >= 0 {
				sets, source = sets[i:i+1], path
			}
			t, err := l.readArrays(source)
			if err != nil {
				return fmt.Errorf("%s: %w", source, err)
			}
			if err := l.feed(sets, t); err != nil {
				return err
			}
		}
		return nil
	})
}

// FromTensors binds tensors to the signatures of m as [Open] does the arrays of an .npz file:
// by name, with the sample axis first. It does not copy numbers.
func FromTensors(m *ir.Module, arrays map[string]ir.Tensor, opts Options) (Data, error) {
	t := table{path: "tensors", columns: map[string]func() (column, error){}}
	for name, tensor := range arrays {
		t.columns[name] = func() (column, error) { return npy.FromTensor(tensor) }
	}
	return load(m, opts, func(l *loader) error { return l.feed(l.sets, t) })
}

// loader gathers the samples of a module's signatures.
type loader struct {
	Options
	*files
	sets []*Set
}

func load(m *ir.Module, opts Options, fill func(*loader) error) (Data, error) {
	l := &loader{Options: opts, files: &files{spool: npy.Spool{Limit: cmp.Or(opts.MaxUnpackedBytes, DefaultMaxUnpackedBytes)}}}
	for _, entry := range m.Entries() {
		l.sets = append(l.sets, &Set{Signature: entry, SequenceLength: max(0, opts.SequenceLength), files: l.files})
	}
	for _, pair := range opts.FeedBack {
		if err := feedBack(l.sets, pair); err != nil {
			return nil, err
		}
	}
	err := fill(l)
	data := l.finish()
	if err == nil && len(data) == 0 {
		err = errors.New("no samples were given; name a file or a folder of them with --data")
	}
	if err != nil {
		l.close()
		return nil, err
	}
	return data, nil
}

// feed adds a table to each set whose inputs it holds.
func (l *loader) feed(sets []*Set, t table) error {
	var unbound error
	fed := false
	for _, s := range sets {
		p, err := t.bind(s.inputs())
		if err != nil {
			if err = fmt.Errorf("%s: %w", t.path, err); !errors.Is(err, errUnbound) {
				return err
			}
			unbound = cmp.Or(unbound, err)
			continue
		}
		if err := p.offsetLabels(l.LabelOffset); err != nil {
			return err
		}
		s.parts, fed = append(s.parts, p), true
	}
	if fed {
		return nil
	}
	return unbound
}

func (l *loader) finish() Data {
	var data Data
	for _, s := range l.sets {
		total := 0
		for _, p := range s.parts {
			p.first, total = total, total+p.rows
		}
		if total == 0 {
			continue
		}
		s.picks = count(total)
		s.ordered = s.SequenceLength > 0 || len(s.FeedBack) > 0 || assignsVariable(s.Signature.Func, map[*ir.Func]bool{})
		if s.ordered {
			s.divide()
		}
		data = append(data, s.limited(l.Limit))
	}
	return data
}

func (l *loader) readArrays(path string) (table, error) {
	t := table{path: path, columns: map[string]func() (column, error){}}
	file, err := l.open(path)
	if err != nil {
		return t, err
	}
	if strings.EqualFold(filepath.Ext(path), ".npy") {
		t.columns["array"] = func() (column, error) { return npy.Open(file, &l.spool) }
		return t, nil
	}
	arrays, err := npy.OpenArchive(file, &l.spool)
	for name, open := range arrays {
		t.columns[name] = func() (column, error) { return open() }
	}
	return t, err
}
