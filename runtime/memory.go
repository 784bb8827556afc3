package runtime

import (
	"fmt"
	"unsafe"
)

// alignment is that of a cache line, and of the widest vector.
const alignment = 64

func aligned(size int) int { return (size + alignment - 1) &^ (alignment - 1) }

// budget counts all that an instance holds against [Limits.ArenaBytes].
type budget struct{ used, limit int }

// account is a part of a budget that is given back at once.
type account struct {
	budget *budget
	held   int
}

func (a *account) reserve(size int) error {
	if size < 0 || size > a.budget.limit-a.budget.used { // A negative size has overflowed.
		return fmt.Errorf("takes the working memory past the limit of %d bytes; raise it with --max-arena-bytes", a.budget.limit)
	}
	a.held += size
	a.budget.used += size
	return nil
}

func (a *account) release() {
	a.budget.used -= a.held
	a.held = 0
}

func (a *account) allocate(size int) ([]byte, error) {
	if err := a.reserve(size); err != nil {
		return nil, err
	}
	return alignedBytes(size), nil
}

// resize gives a buffer another length. One that has to grow loses its contents.
func (a *account) resize(buffer *[]byte, size int) error {
	if size > cap(*buffer) {
		room := max(size, cap(*buffer)*5/4) // What grows in a loop is not moved at every step.
		if err := a.reserve(room - cap(*buffer)); err != nil {
			return err
		}
		*buffer = alignedBytes(room)
	}
	*buffer = (*buffer)[:size]
	return nil
}

// keep copies data into a buffer.
func (a *account) keep(buffer *[]byte, data []byte) error {
	if err := a.resize(buffer, len(data)); err != nil {
		return err
	}
	copy(*buffer, data)
	return nil
}

func alignedBytes(size int) []byte {
	memory := make([]byte, size+alignment)
	return memory[-address(memory)%alignment:][:size:size]
}

func address(data []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(data))) }

func overlaps(part, whole []byte) bool {
	return len(part) > 0 && address(part)-address(whole) < uintptr(len(whole))
}
