package npy

import (
	"archive/zip"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/qtool-dev/qtool/ir"
)

// OpenArchive lists the arrays of the .npz file in r. Each is opened when its function is first called,
// and a compressed one is then unpacked to the spool.
func OpenArchive(r *io.SectionReader, spool *Spool) (map[string]func() (*Array, error), error) {
	archive, err := zip.NewReader(r, r.Size())
	if err != nil {
		return nil, fmt.Errorf("not an .npz file, or one that is cut short; save one with numpy.savez (%w)", err)
	}
	arrays := map[string]func() (*Array, error){}
	for _, member := range archive.File {
		if name, ok := strings.CutSuffix(member.Name, ".npy"); ok {
			arrays[name] = sync.OnceValues(func() (*Array, error) {
				contents, err := unpack(r, member, spool)
				if err != nil {
					return nil, err
				}
				return Open(contents, spool)
			})
		}
	}
	return arrays, nil
}

func unpack(archive *io.SectionReader, member *zip.File, spool *Spool) (*io.SectionReader, error) {
	if member.Method == zip.Store {
		offset, err := member.DataOffset()
		size := min(member.CompressedSize64, uint64(max(0, archive.Size()-offset)))
		return io.NewSectionReader(archive, offset, int64(size)), err
	}
	if err := spool.Fits(member.UncompressedSize64); err != nil {
		return nil, err
	}
	return spool.Add(func(w io.Writer) error {
		contents, err := member.Open()
		if err == nil {
			_, err = io.Copy(w, contents)
		}
		if err != nil {
			return fmt.Errorf("cannot unpack the array: %w", err)
		}
		return nil
	})
}

// ReadAll loads every array of the .npz file in r. It unpacks at most limit bytes.
func ReadAll(r *io.SectionReader, limit int64) (map[string]ir.Tensor, error) {
	spool := &Spool{Limit: limit}
	defer spool.Close()
	arrays, err := OpenArchive(r, spool)
	if err != nil {
		return nil, err
	}
	tensors := map[string]ir.Tensor{}
	for _, name := range slices.Sorted(maps.Keys(arrays)) {
		array, err := arrays[name]()
		if err == nil {
			tensors[name], err = array.AsRow().Row(0, nil)
		}
		if err != nil {
			return nil, fmt.Errorf("array %q: %w", name, err)
		}
	}
	return tensors, nil
}
