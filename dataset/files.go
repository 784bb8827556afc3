package dataset

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/qtool-dev/qtool/internal/npy"
)

// maxOpenFiles keeps a folder of many files within the system's limit on descriptors.
const maxOpenFiles = 32

// files owns what the sets of one [Data] read from.
type files struct {
	spool  npy.Spool
	held   []*os.File
	closed bool
}

func (f *files) open(path string) (*io.SectionReader, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("not a regular file")
	}
	if len(f.held) == maxOpenFiles {
		return io.NewSectionReader(reopened(path), 0, info.Size()), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f.held = append(f.held, file)
	return io.NewSectionReader(file, 0, info.Size()), nil
}

func (f *files) close() error {
	if f.closed {
		return nil
	}
	f.closed = true
	err := f.spool.Close()
	for _, file := range f.held {
		err = cmp.Or(err, file.Close())
	}
	return err
}

// reopened is the path of a file that is open only during each read.
type reopened string

func (path reopened) ReadAt(data []byte, offset int64) (int, error) {
	file, err := os.Open(string(path))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return file.ReadAt(data, offset)
}
