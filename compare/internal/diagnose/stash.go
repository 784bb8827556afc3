package diagnose

import (
	"fmt"
	"os"
	"slices"
	"sync/atomic"

	"github.com/qtool-dev/qtool/internal/atomicfile"
	"github.com/qtool-dev/qtool/internal/executor"
	"github.com/qtool-dev/qtool/ir"
)

// mostHeld is the bytes of one sample's activations that stay in memory.
var mostHeld = executor.CacheBytes / 8

// stash keeps copies of one sample's activations: the first in memory, and the rest in a temporary file,
// if that can be written. Only get may be called from several goroutines.
type stash struct {
	held int
	file *os.File
	size int64
	// lost holds the error of a read that failed.
	lost atomic.Pointer[error]
}

// parcel is a tensor in a stash. It has no Data if it is in the file.
type parcel struct {
	ir.Tensor
	offset int64
	filed  int // bytes
}

func (s *stash) put(t ir.Tensor) *parcel {
	p := &parcel{Tensor: ir.Tensor{Type: t.Type}, offset: s.size}
	p.Shape = slices.Clone(t.Shape)
	if s.held+len(t.Data) > mostHeld && s.file == nil {
		s.file, _ = atomicfile.Scratch() // Without it, all stays in memory.
	}
	if s.file != nil {
		p.filed, s.size = len(t.Data), s.size+int64(len(t.Data))
	} else {
		s.held += len(t.Data)
	}
	s.replace(p, t.Data)
	return p
}

// replace gives a parcel other data of the same size.
func (s *stash) replace(p *parcel, data []byte) {
	if p.filed > 0 {
		if _, err := s.file.WriteAt(data, p.offset); err == nil {
			return
		}
	}
	p.Data, p.filed = append(p.Data[:0], data...), 0
}

// get returns a tensor that must not be changed.
func (s *stash) get(p *parcel) ir.Tensor {
	if p.filed == 0 {
		return p.Tensor
	}
	t := ir.Tensor{Type: p.Type, Data: make([]byte, p.filed)}
	if _, err := s.file.ReadAt(t.Data, p.offset); err != nil {
		s.lost.Store(new(fmt.Errorf("cannot read back a temporary file: %w", err)))
	}
	return t
}

// close frees the file, and reports whether a read of it failed. The stash may be nil.
func (s *stash) close() error {
	if s == nil {
		return nil
	}
	if s.file != nil {
		_ = s.file.Close() // Nothing in it is needed.
	}
	if lost := s.lost.Load(); lost != nil {
		return *lost
	}
	return nil
}
