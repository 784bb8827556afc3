//go:build unix

package inputfile

import (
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
