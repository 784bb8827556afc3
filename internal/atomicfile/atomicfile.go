// Package atomicfile writes files that appear whole or not at all, and temporary files that never appear.
//
// On Linux a file has no name until it is whole, so a kill leaves nothing behind, unless it falls between the two
// system calls that replace an older file. Elsewhere, and on file systems that lack such files, a kill can leave
// a hidden draft beside the untouched target.
package atomicfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces the file at path with what fill writes. If anything fails, the old file stays as it was.
// A symbolic link is followed, a read-only file is refused, and a device, pipe or open descriptor is written in place.
func Write(path string, fill func(io.Writer) error) error {
	d, err := open(path)
	if err != nil {
		return describe(path, err)
	}
	defer d.discard()
	w := bufio.NewWriterSize(d.file, 64<<10)
	fillErr := fill(w)
	// The buffer remembers a failed write, which fill may have returned under the draft's name.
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

// Same reports whether two paths lead to one regular file, or would once it is written.
func Same(a, b string) bool {
	if infoA, err := os.Stat(a); err == nil {
		infoB, err := os.Stat(b)
		return err == nil && infoA.Mode().IsRegular() && os.SameFile(infoA, infoB)
	}
	a, errA := resolve(a)
	b, errB := resolve(b)
	if errA != nil || errB != nil || filepath.Base(a) != filepath.Base(b) {
		return false
	}
	folderA, _ := os.Stat(filepath.Dir(a))
	folderB, _ := os.Stat(filepath.Dir(b))
	return os.SameFile(folderA, folderB)
}

// resolve follows the links in a path, whose last part need not exist.
func resolve(path string) (string, error) {
	const mostLinks = 40
	for range mostLinks {
		folder, name := filepath.Split(path)
		folder, err := filepath.EvalSymlinks(folder + ".")
		if err != nil {
			return "", err
		}
		target, err := os.Readlink(filepath.Join(folder, name))
		if err != nil {
			return filepath.Join(folder, name), nil //nolint:nilerr // It is no link.
		}
		if path = target; !filepath.IsAbs(target) {
			path = folder + string(filepath.Separator) + target // Join would drop a link ahead of "..".
		}
	}
	return "", errors.New("too many links")
}

// describe words an error with the name that the user gave, in place of the draft's.
func describe(path string, err error) error {
	if err == nil {
		return nil
	}
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
