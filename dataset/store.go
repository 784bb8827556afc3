package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/qtool-dev/qtool/internal/inputfile"
	"github.com/qtool-dev/qtool/internal/npy"
	"github.com/qtool-dev/qtool/ir"
)

// maxOpenFiles keeps a folder of many files within the system's limit on descriptors.
const maxOpenFiles = 32

// store is what the sets of one [Data] share.
type store struct {
	spool  npy.Spool
	shelf  shelf
	held   []*os.File
	files  []string
	notes  []string
	closed bool
	// tokenizer is nil if the options give none.
	tokenizer *lazyTokenizer
	// These are of the files so far, which later ones must agree with.
	sound       precedent[int] // the sample rate
	columnNames map[*ir.Value]precedent[[]string]
}

// precedent is a property of a file.
type precedent[T any] struct {
	path  string
	value T
}

func (s *store) notef(format string, args ...any) {
	const most = 20 // A folder may give the same note for each of its files.
	if note := fmt.Sprintf(format, args...); len(s.notes) < most && !slices.Contains(s.notes, note) {
		s.notes = append(s.notes, note)
	}
}

func versionOf(path string) (inputfile.Version, error) {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("not a regular file; samples are read more than once, so save them to one")
	}
	return inputfile.Version{Path: path, Info: info}, err
}

func (s *store) open(path string) (*io.SectionReader, error) {
	file, err := versionOf(path)
	if err != nil {
		return nil, err
	}
	if len(s.held) < maxOpenFiles {
		if file.Held, err = os.Open(path); err != nil {
			return nil, err
		}
		s.held = append(s.held, file.Held)
	}
	return file.Section(), nil
}

func (s *store) close() error {
	if s.closed {
		return nil
	}
	s.closed = true
	s.shelf.close()
	err := s.spool.Close()
	for _, file := range s.held {
		err = cmp.Or(err, file.Close())
	}
	return err
}
