// Package inputfile reads files that another program may rewrite at any time, and never mixes two versions of one.
package inputfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// ErrChanged reports a file that is no longer as it was when first seen.
var ErrChanged = errors.New("the file changed while qtool was using it; run again once it is written, or work on a copy")

// Version is a regular file as it was when Info was taken.
type Version struct {
	Path string
	Info fs.FileInfo
	// Held, if not nil, is the open file, which outlasts a rename over it. Otherwise each read opens the path.
	Held *os.File
}

// ReadAt fails with [ErrChanged] unless the bytes are of this version.
func (v Version) ReadAt(data []byte, offset int64) (n int, err error) {
	file := v.Held
	if file == nil {
		if file, err = os.Open(v.Path); errors.Is(err, fs.ErrNotExist) {
			return 0, ErrChanged
		} else if err != nil {
			return 0, err
		}
		defer file.Close()
	}
	n, err = file.ReadAt(data, offset)
	if changed := unchanged(file, v.Info); changed != nil {
		return 0, changed
	}
	return n, err
}

// Section gives the whole file.
func (v Version) Section() *io.SectionReader { return io.NewSectionReader(v, 0, v.Info.Size()) }

// unchanged vouches for the reads before it, since a write sets the file's time before it sets any byte.
func unchanged(file *os.File, was fs.FileInfo) error {
	now, err := file.Stat()
	if err == nil && was.Mode().IsRegular() && (!os.SameFile(was, now) || was.Size() != now.Size() || !was.ModTime().Equal(now.ModTime())) {
		return ErrChanged
	}
	return err
}

// Read returns the contents of a file or a pipe.
func Read(path string) ([]byte, error) { return load(path, readAll) }

// Decode reads a file and decodes it. Its errors name the file.
func Decode[T any](path string, decode func([]byte) (T, error)) (decoded T, err error) {
	data, err := Read(path)
	if err != nil {
		return decoded, err
	}
	if decoded, err = decode(data); err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return decoded, err
}

func load(path string, take func(file *os.File, size int64) ([]byte, error)) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return nil, fmt.Errorf("%s is a folder; want a file", path)
	}
	data, err := take(file, info.Size())
	if changed := unchanged(file, info); changed != nil {
		return nil, &fs.PathError{Op: "read", Path: path, Err: changed}
	}
	return data, err
}

func readAll(file *os.File, size int64) ([]byte, error) {
	const mostPiped = 1 << 31 // A pipe has no size, and may have no end.
	data := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err := data.ReadFrom(io.LimitReader(file, cmp.Or(size, mostPiped)))
	return data.Bytes(), err
}
