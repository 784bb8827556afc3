package npy

import (
	"archive/zip"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/qtool-dev/qtool/ir"
)

// mostVerified is the size up to which an archive's uncompressed arrays are held to their checksums.
// In a larger one that would cost a run that needs a few samples the reading of all.
const mostVerified = 64 << 20

// OpenArchive lists the arrays of the .npz file in r. Each is opened when its function is first called,
// and a compressed one is then unpacked to the spool, which must have room for them all.
func OpenArchive(r *io.SectionReader, spool *Spool) (map[string]func() (*Array, error), error) {
	archive, err := zip.NewReader(r, r.Size())
	if err != nil {
		return nil, fmt.Errorf("not an .npz file, or one that is cut short; save one with numpy.savez (%w)", err)
	}
	arrays := map[string]func() (*Array, error){}
	var inflated uint64
	for _, member := range archive.File {
		if member.Method != zip.Store {
			inflated += min(member.UncompressedSize64, math.MaxUint64-inflated)
		}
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
	return arrays, spool.fits(inflated)
}

func unpack(archive *io.SectionReader, member *zip.File, spool *Spool) (*io.SectionReader, error) {
	copyTo := func(w io.Writer) error {
		contents, err := member.Open()
		if err == nil {
			// The struct hides the ReadFrom of io.Discard, which reads in small pieces.
			_, err = io.CopyBuffer(struct{ io.Writer }{w}, contents, make([]byte, min(member.UncompressedSize64, 256<<10)+1))
		}
		if err != nil && spool.err == nil {
			return fmt.Errorf("the archive is damaged (%w); save or copy it again", err)
		}
		return err
	}
	if member.Method != zip.Store {
		return spool.add(copyTo)
	}
	offset, err := member.DataOffset()
	if err != nil || archive.Size() <= mostVerified {
		err = copyTo(io.Discard)
	}
	size := min(member.CompressedSize64, uint64(max(0, archive.Size()-offset)))
	return io.NewSectionReader(archive, offset, int64(size)), err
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
