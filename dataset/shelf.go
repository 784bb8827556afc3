package dataset

import (
	"os"
	"sync"

	"github.com/qtool-dev/qtool/internal/atomicfile"
	"github.com/qtool-dev/qtool/internal/memory"
)

// shelf keeps what is dear to decode in a temporary file. Unlike the spool it is never needed:
// what it has no room for, or has lost, is decoded again. It may be used from several goroutines.
type shelf struct {
	limit int64

	mutex      sync.Mutex
	file       *os.File
	size, room int64
	closed     bool
}

// slot is the place of one item on a shelf. The zero value is empty.
type slot struct {
	sync.Mutex
	file   *os.File
	offset int64
	size   int
}

// get returns what decode gives, and calls it only if the slot does not hold that yet.
func (s *shelf) get(at *slot, decode func() ([]byte, error)) ([]byte, error) {
	at.Lock()
	defer at.Unlock()
	if at.file != nil {
		data := make([]byte, at.size)
		if _, err := at.file.ReadAt(data, at.offset); err == nil {
			return data, nil
		}
	}
	data, err := decode()
	if err != nil {
		return nil, err
	}
	if file, offset := s.reserve(len(data)); file != nil {
		if _, err := file.WriteAt(data, offset); err == nil {
			at.file, at.offset, at.size = file, offset, len(data)
		} else {
			s.close() // Files that the run cannot do without may need the room.
		}
	}
	return data, nil
}

// reserve gives a nil file if there is no room.
func (s *shelf) reserve(size int) (file *os.File, offset int64) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.file == nil && !s.closed {
		var err error
		s.file, err = atomicfile.Scratch()
		s.closed = err != nil
		// The folder may lie in memory, and outputs may need its disk.
		s.room = min(s.limit, int64(memory.Available().Bytes/4), freeBytes(os.TempDir())/4)
	}
	if s.closed || s.size+int64(size) > s.room {
		return nil, 0
	}
	s.size += int64(size)
	return s.file, s.size - int64(size)
}

func (s *shelf) close() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.file != nil && !s.closed {
		_ = s.file.Close() // Nothing in it is needed.
	}
	s.closed = true
}
