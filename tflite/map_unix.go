//go:build unix

package tflite

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// smallFile is the size under which a copy costs less than a mapping that is never undone.
const smallFile = 1 << 20

func mapFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() < smallFile { // Also a pipe, which has no size.
		return io.ReadAll(io.LimitReader(file, 1<<31))
	}
	data, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		return nil, &os.PathError{Op: "map", Path: path, Err: err}
	}
	return data, nil
}
