// Package atomicfile writes files that appear whole or not at all.
//
// On Linux a file has no name until it is whole, so even a kill leaves nothing behind. Elsewhere, and on file systems
// that lack such files, a kill can leave a hidden temporary file beside the untouched target.
package atomicfile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces the file at path with what fill writes. If anything fails, the old file stays as it was.
// A symbolic link is followed, and a device or pipe is written in place.
func Write(path string, fill func(io.Writer) error) error {
	d, err := open(path)
	if err != nil {
		return describe(path, err)
	}
	defer d.discard()
	w := bufio.NewWriterSize(d.file, 1<<16)
	fillErr := fill(w)
	// The buffer remembers a failed write, which fill may have returned under the temporary name.
	if err := w.Flush(); err != nil {
		return describe(path, err)
	}
	if fillErr != nil {
		return fillErr
	}
	return describe(path, d.commit())
}

// Check reports whether [Write] could start on path, and changes nothing.
func Check(path string) error {
	if info, err := os.Stat(path); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		return nil // Closing a pipe would tell its reader that the output has ended.
	}
	d, err := open(path)
	if err == nil {
		d.discard()
	}
	return describe(path, err)
}

// tryUnnamed is a variable so that tests can take the other way.
var tryUnnamed = openUnnamed

// draft is a file on its way to target. It is written in place if temporary is empty.
type draft struct {
	file              *os.File
	target, temporary string
	unnamed           bool
}

func open(path string) (*draft, error) {
	old, statErr := os.Stat(path)
	if statErr == nil && !old.Mode().IsRegular() {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		return &draft{file: file}, err
	}
	if statErr != nil && !errors.Is(statErr, fs.ErrNotExist) {
		return nil, statErr
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	folder := filepath.Dir(path)
	d := &draft{target: path, temporary: filepath.Join(folder, ".qtool-"+rand.Text())}
	var err error
	d.file, err = tryUnnamed(folder)
	if d.unnamed = err == nil; !d.unnamed {
		d.file, err = os.OpenFile(d.temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	}
	if err == nil && statErr == nil {
		_ = d.file.Chmod(old.Mode().Perm()) // Some file systems have no permissions to keep.
	}
	return d, err
}

func (d *draft) commit() error {
	if d.temporary == "" {
		return d.file.Close()
	}
	if err := d.file.Sync(); err != nil {
		return err
	}
	if d.unnamed {
		if err := link(d.file, d.temporary); err != nil {
			return err
		}
	}
	if err := d.file.Close(); err != nil {
		return err
	}
	return os.Rename(d.temporary, d.target)
}

func (d *draft) discard() {
	d.file.Close()
	os.Remove(d.temporary)
}

// describe words an error with the name that the user gave, in place of the temporary one.
func describe(path string, err error) error {
	if err == nil {
		return nil
	}
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
