package npy

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/qtool-dev/qtool/internal/atomicfile"
	"github.com/qtool-dev/qtool/ir"
)

// Spool is a temporary file for data that must be read again. The system deletes it however the process ends.
// The zero value is ready to use. Reads may be concurrent once writing has ended.
type Spool struct {
	// Limit, if positive, is the most bytes that it takes.
	Limit  int64
	file   *os.File
	writer *bufio.Writer
	size   int64
}

// ErrSpoolFull reports a write past a spool's limit.
var ErrSpoolFull = errors.New("the unpacked samples pass the limit on temporary space")

// Write appends to the spool. What is written can be read after [Spool.Flush].
func (s *Spool) Write(data []byte) (int, error) {
	if err := s.Fits(uint64(len(data))); err != nil {
		return 0, err
	}
	if s.file == nil {
		file, err := atomicfile.Scratch()
		if err != nil {
			return 0, spoolError(err)
		}
		s.file, s.writer = file, bufio.NewWriterSize(file, 64<<10)
	}
	s.size += int64(len(data))
	n, err := s.writer.Write(data)
	return n, spoolError(err)
}

// spoolError names the folder in place of the file, which no user knows.
func spoolError(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write a temporary file in %s: %w; make room there, or name another folder in TMPDIR (TMP on Windows)",
			os.TempDir(), failure.Err)
	}
	return err
}

// Fits returns [ErrSpoolFull] unless the limit leaves room for size more bytes.
func (s *Spool) Fits(size uint64) error {
	if s.Limit > 0 && size > uint64(s.Limit-s.size) {
		return ErrSpoolFull
	}
	return nil
}

// Flush makes all that was written readable.
func (s *Spool) Flush() error {
	if s.file == nil {
		return nil
	}
	return spoolError(s.writer.Flush())
}

// Add returns a reader of what fill writes.
func (s *Spool) Add(fill func(io.Writer) error) (*io.SectionReader, error) {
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

// List is a sequence of tensors, of any types and shapes, kept in a spool.
type List struct {
	Spool *Spool
	items []item
}

type item struct {
	*ir.Type
	offset int64
	size   int
}

// Append copies t's stored elements to the spool.
func (l *List) Append(t ir.Tensor) error {
	next := item{offset: l.Spool.size, size: len(t.Data)}
	if n := len(l.items); n > 0 && l.items[n-1].DType == t.DType && slices.Equal(l.items[n-1].Shape, t.Shape) {
		next.Type = l.items[n-1].Type
	} else {
		next.Type = &ir.Type{DType: t.DType, Shape: slices.Clone(t.Shape)}
	}
	l.items = append(l.items, next)
	_, err := l.Spool.Write(t.Data)
	return err
}

// Len is the number of tensors.
func (l *List) Len() int { return len(l.items) }

// Row reads tensor i, into buffer if that is large enough. The spool must have been flushed.
func (l *List) Row(i int, buffer []byte) (ir.Tensor, error) {
	item := l.items[i]
	data, err := readAt(l.Spool.file, item.offset, item.size, buffer)
	return ir.Tensor{Type: *item.Type, Data: data}, err
}

// uniform reports whether all the tensors have one type and shape.
func (l *List) uniform() bool {
	return !slices.ContainsFunc(l.items, func(it item) bool { return it.Type != l.items[0].Type })
}
