package atomicfile

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

const descriptors = "/proc/self/fd"

// openUnnamed makes a file in folder that vanishes with the process unless link names it.
func openUnnamed(folder string, perm os.FileMode) (*os.File, error) {
	if _, err := os.Stat(descriptors); err != nil {
		return nil, err
	}
	return os.OpenFile(folder, os.O_RDWR|unix.O_TMPFILE, perm)
}

func link(file *os.File, path string) error {
	source := fmt.Sprintf("%s/%d", descriptors, file.Fd())
	return unix.Linkat(unix.AT_FDCWD, source, unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW)
}
