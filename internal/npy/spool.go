package npy

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/qtool-dev/qtool/internal/atomicfile"
)

// Spool is a temporary file for data that must be read again. The system deletes it however the process ends.
// The zero value is ready to use. Reads may be concurrent once writing has ended.
type Spool struct {
	// Limit, if positive, is the most bytes that it takes.
	Limit  int64
	file   *os.File
	writer *bufio.Writer
	size   int64
	err    error // the first failure to write
}

// ErrSpoolFull reports a write past a spool's limit.
var ErrSpoolFull = errors.New("unpacking would pass the limit on temporary space")

// Write appends to the spool. What is written can be read after [Spool.Flush].
func (s *Spool) Write(data []byte) (int, error) {
	if s.err = cmp.Or(s.err, s.fits(uint64(len(data)))); s.err != nil {
		return 0, s.err
	}
	if s.file == nil {
		file, err := atomicfile.Scratch()
		if err != nil {
			return 0, s.fail(err)
		}
		s.file, s.writer = file, bufio.NewWriterSize(file, 64<<10)
	}
	n, err := s.writer.Write(data)
	s.size += int64(n)
	return n, s.fail(err)
}

// fail records an error, if it is one, under the folder's name: no user knows the file's.
func (s *Spool) fail(err error) error {
	if err != nil {
		s.err = fmt.Errorf("cannot write a temporary file in %s: %w; make room there, or name another folder in TMPDIR (TMP on Windows)",
			os.TempDir(), cmp.Or(errors.Unwrap(err), err))
	}
	return s.err
}

func (s *Spool) fits(size uint64) error {
	if s.Limit > 0 && size > uint64(s.Limit-s.size) {
		return fmt.Errorf("%w, which is %d bytes", ErrSpoolFull, s.Limit)
	}
	return nil
}

// Flush makes all that was written readable.
func (s *Spool) Flush() error {
	if s.file == nil {
		return nil
	}
	return s.fail(s.writer.Flush())
}

// add returns a reader of what fill writes.
func (s *Spool) add(fill func(io.Writer) error) (*io.SectionReader, error) {
	start := s.size
	if err := fill(s); err != nil {
		return nil, err
	}
	return io.NewSectionReader(s.file, start, s.size-start), s.Flush()
}

// Close frees the file.
func (s *Spool) Close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}
