package atomicfile

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"sync"
)

// draft is a file on its way to target. It is written in place if temporary is empty.
type draft struct {
	file              *os.File
	target, temporary string
	unnamed           bool
}

var (
	// naming is held while a temporary name is made or given up.
	naming sync.Mutex
	// named holds the drafts that can be seen in a folder.
	named = map[*draft]bool{}

	// tryUnnamed is a variable so that tests can take the other way.
	tryUnnamed = openUnnamed

	// descriptorPath matches the names of files that are open already, such as one that a shell appends to.
	descriptorPath = regexp.MustCompile(`^/(dev/std(out|err)|(dev|proc/self)/fd/\d+)$`)
)

// Abandon removes the drafts of all unfinished writes, which then never return. Call it just before the process exits.
func Abandon() {
	naming.Lock()
	for d := range named {
		d.file.Close()
		os.Remove(d.temporary)
	}
}

func temporaryIn(folder string) string { return filepath.Join(folder, ".qtool-"+rand.Text()) }

func open(path string) (*draft, error) {
	old, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return newDraft(path)
	}
	if err != nil {
		return nil, err
	}
	// A rename would not ask whether the old file may be written.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil || !old.Mode().IsRegular() || descriptorPath.MatchString(path) {
		return &draft{file: file}, err
	}
	file.Close()
	d, err := newDraft(path)
	if err == nil {
		_ = d.file.Chmod(old.Mode().Perm()) // Some file systems have no permissions to keep.
	}
	return d, err
}

func newDraft(path string) (*draft, error) {
	target, err := resolve(path)
	if err != nil {
		return nil, err
	}
	d := &draft{target: target, temporary: temporaryIn(filepath.Dir(target))}
	d.file, err = tryUnnamed(filepath.Dir(target), 0o666)
	if d.unnamed = err == nil; d.unnamed {
		return d, nil
	}
	naming.Lock()
	defer naming.Unlock()
	if d.file, err = os.OpenFile(d.temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err == nil {
		named[d] = true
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
	naming.Lock()
	defer naming.Unlock()
	var err error
	switch {
	case !d.unnamed:
		err = d.file.Close()
	case link(d.file, d.target) == nil: // There was no older file.
		return nil
	default:
		err = link(d.file, d.temporary)
	}
	if err != nil {
		return err
	}
	return os.Rename(d.temporary, d.target)
}

func (d *draft) discard() {
	naming.Lock()
	defer naming.Unlock()
	d.file.Close()
	os.Remove(d.temporary)
	delete(named, d)
}
