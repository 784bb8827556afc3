//go:build unix

package inputfile

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/qtool-dev/qtool/internal/atomicfile"
)

// smallFile is the size under which the heap costs less than a mapping that is never undone.
const smallFile = 1 << 20

// Map is [Read] for a file that is needed until the program ends. It maps a nameless copy, which no other program
// can truncate, and whose pages take memory only while they are of use.
func Map(path string) ([]byte, error) {
	return load(path, func(file *os.File, size int64) ([]byte, error) {
		if size < smallFile {
			return readAll(file, size)
		}
		copied, err := atomicfile.Scratch()
		if err == nil {
			defer copied.Close()
			_, err = io.CopyN(copied, file, size)
		}
		if err != nil { // The temporary folder is full or read-only.
			if _, err := file.Seek(0, io.SeekStart); err != nil {
				return nil, err
			}
			return readAll(file, size)
		}
		data, err := unix.Mmap(int(copied.Fd()), 0, int(size), unix.PROT_READ, unix.MAP_PRIVATE)
		if err != nil {
			return nil, &os.PathError{Op: "map", Path: path, Err: err}
		}
		return data, nil
	})
}

func spill(fill func(io.Writer) error) (data []byte, evict func(), err error) {
	file, err := atomicfile.Scratch()
	if err == nil {
		defer file.Close()
		err = fill(file)
	}
	if err == nil {
		size, _ := file.Seek(0, io.SeekCurrent)
		data, err = unix.Mmap(int(file.Fd()), 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	}
	if _, failed := errors.AsType[*os.PathError](err); failed {
		err = fmt.Errorf("%w; a large model needs room in the temporary folder, which TMPDIR can move", err)
	}
	return data, func() { _ = unix.Madvise(data, unix.MADV_DONTNEED) }, err
}
