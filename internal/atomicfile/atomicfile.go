// Package atomicfile writes files that appear whole or not at all, and temporary files that never appear.
//
// A file is written as a hidden draft beside its target, and then renamed. The libraries for that either lack Windows,
// or make new files private, and none can remove its drafts when the process is interrupted.
package atomicfile

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"sync"
)

var (
	// naming is held while a draft is made, and drafts holds those that can be seen in a folder.
	naming sync.Mutex
	drafts sync.Map
	// descriptorPath matches the names of files that are open already, such as one that a shell appends to.
	descriptorPath = regexp.MustCompile(`^/(dev/std(out|err)|(dev|proc/self)/fd/\d+)$`)
)

// Write replaces the file at path with what fill writes. If anything fails, the old file stays as it was.
// A symbolic link is followed, a read-only file is refused, and a device, pipe or open descriptor is written in place.
func Write(path string, fill func(io.Writer) error) error {
	file, target, err := open(path)
	if err != nil {
		return describe(path, err)
	}
	defer discard(file)
	w := bufio.NewWriterSize(file, 64<<10)
	fillErr := fill(w)
	// The buffer remembers a failed write, which fill may have returned under the draft's name.
	if err := cmp.Or(describe(path, w.Flush()), fillErr); err != nil || target == "" {
		return err
	}
	if err := cmp.Or(file.Sync(), file.Close()); err != nil {
		return describe(path, err)
	}
	return describe(path, os.Rename(file.Name(), target))
}

// Check reports whether [Write] could start on path, and changes nothing.
func Check(path string) error {
	if info, err := os.Stat(path); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		return nil // Closing a pipe would tell its reader that the output has ended.
	}
	file, _, err := open(path)
	discard(file)
	return describe(path, err)
}

// Abandon removes the drafts of all unfinished writes, and no write starts after it. Call it just before the process exits.
func Abandon() {
	naming.Lock()
	for file := range drafts.Range {
		discard(file.(*os.File))
	}
}

// open returns a draft and the path that it is to replace, or else the file itself and no path.
func open(path string) (file *os.File, target string, err error) {
	old, err := os.Stat(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, "", err
	} else if err == nil { // A rename would not ask whether the old file may be written.
		if file, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0); err != nil || !old.Mode().IsRegular() || descriptorPath.MatchString(path) {
			return file, "", err
		}
		file.Close()
	}
	if target, err = resolve(path); err != nil {
		return nil, "", err
	}
	naming.Lock()
	defer naming.Unlock()
	if file, err = os.OpenFile(temporaryIn(filepath.Dir(target)), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err != nil {
		return nil, "", err
	}
	if drafts.Store(file, nil); old != nil {
		_ = file.Chmod(old.Mode().Perm()) // Some file systems have no permissions to keep.
	}
	return file, target, nil
}

func discard(file *os.File) {
	file.Close()
	if _, isDraft := drafts.Load(file); isDraft {
		os.Remove(file.Name())
		drafts.Delete(file)
	}
}

func temporaryIn(folder string) string { return filepath.Join(folder, ".qtool-"+rand.Text()) }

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
