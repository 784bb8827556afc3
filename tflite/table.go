package tflite

import (
	"encoding/binary"
	"fmt"
	"slices"
	"unsafe"

	"github.com/qtool-dev/qtool/ir"
)

// source is a FlatBuffer that may be damaged. After its first fault every read gives an empty result,
// so a decoder need only look at err when it is done.
type source struct {
	data []byte
	err  error
	// allowance is how many more bytes may be decoded. Offsets can point at one vector many times over,
	// so the size of the data alone bounds neither time nor memory.
	allowance int
	// reach is the end of the last bytes that were read.
	reach int
	// place names what is being read, for a message.
	place func() string
}

const (
	baseAllowance    = 32 << 20
	allowancePerByte = 32
	tableCost        = 128 // about what a decoded table takes
)

func newSource(data []byte) *source {
	return &source{data: data, allowance: baseAllowance + allowancePerByte*len(data)}
}

func (s *source) fail(format string, args ...any) {
	if s.err != nil {
		return
	}
	if s.err = fmt.Errorf(format, args...); s.place != nil {
		s.err = fmt.Errorf("%s: %w", s.place(), s.err)
	}
}

func (s *source) spend(bytes int) bool {
	if s.allowance -= bytes; s.allowance < 0 {
		s.fail("the file is damaged: it unfolds to more than %d times its size", allowancePerByte)
	}
	return s.err == nil
}

// span returns size bytes from start on, or nil.
func (s *source) span(start, size int) []byte {
	if start < 0 || size < 0 || size > len(s.data)-start {
		s.fail("the file is damaged or cut short: it points at %d bytes from offset %d, but has %d in all", size, start, len(s.data))
	}
	if s.err != nil {
		return nil
	}
	s.reach = max(s.reach, start+size)
	return s.data[start : start+size : start+size]
}

type number interface {
	bool | int8 | uint8 | uint16 | int32 | uint32 | int64 | float32
}

func sizeOf[T number]() int { return int(unsafe.Sizeof(*new(T))) }

func load[T number](s *source, at int) (value T) {
	if raw := s.span(at, sizeOf[T]()); raw != nil {
		_, _ = binary.Decode(raw, binary.LittleEndian, &value) // It cannot fail on enough bytes.
	}
	return value
}

// follow returns the position that the offset at a position points to.
func (s *source) follow(at int) int { return at + int(load[uint32](s, at)) }

// table is a FlatBuffer table. One that is absent has a position of 0, and no fields.
type table struct {
	*source
	at, vtable, slots int
}

func (s *source) root() table { return s.tableAt(s.follow(0)) }

func (s *source) tableAt(at int) table {
	vtable := at - int(load[int32](s, at))
	size := int(load[uint16](s, vtable))
	if s.span(vtable, size); s.err != nil {
		return table{source: s}
	}
	s.reach = max(s.reach, min(at+int(load[uint16](s, vtable+2)), len(s.data)))
	return table{s, at, vtable, max(size-4, 0) / 2}
}

func (t table) present() bool { return t.at != 0 }

// field returns the position of a field, or 0 if it is absent.
func (t table) field(slot int) int {
	if slot < t.slots {
		if offset := load[uint16](t.source, t.vtable+4+2*slot); offset != 0 {
			return t.at + int(offset)
		}
	}
	return 0
}

func scalar[T number](t table, slot int, absent T) T {
	if at := t.field(slot); at != 0 {
		return load[T](t.source, at)
	}
	return absent
}

func (t table) int(slot int) int   { return int(scalar[int32](t, slot, 0)) }
func (t table) flag(slot int) bool { return scalar(t, slot, false) }

func (t table) child(slot int) table {
	if at := t.field(slot); at != 0 {
		return t.tableAt(t.follow(at))
	}
	return table{source: t.source}
}

// elements returns the position and the bytes of a vector whose elements have the given size.
func (t table) elements(slot, size int) (int, []byte) {
	at := t.field(slot)
	if at == 0 {
		return 0, nil
	}
	at = t.follow(at)
	return at + 4, t.span(at+4, size*int(load[uint32](t.source, at)))
}

// bytes returns a part of the source itself.
func (t table) bytes(slot int) []byte {
	_, raw := t.elements(slot, 1)
	return raw
}

func (t table) text(slot int) string { return string(vector[uint8](t, slot)) }

func (t table) texts(slot int) (texts []string) {
	start, offsets := t.elements(slot, 4)
	for at := start; at < start+len(offsets); at += 4 {
		text := t.follow(at)
		if raw := t.span(text+4, int(load[uint32](t.source, text))); t.spend(16 + len(raw)) {
			texts = append(texts, string(raw))
		}
	}
	return texts
}

// vector returns a copy, which is nil if it is empty.
func vector[T number](t table, slot int) []T {
	_, raw := t.elements(slot, sizeOf[T]())
	if len(raw) == 0 || !t.spend(len(raw)) {
		return nil
	}
	values := make([]T, len(raw)/sizeOf[T]())
	copy(ir.NewTensor(nil, values).Data, raw)
	return values
}

func (t table) ints(slot int) []int { return convert[int](vector[int32](t, slot)) }

func convert[To, From int | int32 | int64 | uint16 | uint8](from []From) []To {
	to := slices.Grow([]To(nil), len(from))
	for _, x := range from {
		to = append(to, To(x))
	}
	return to
}

func (t table) children(slot int) []table {
	start, offsets := t.elements(slot, 4)
	if !t.spend(len(offsets) / 4 * tableCost) {
		return nil
	}
	tables := make([]table, len(offsets)/4)
	for i := range tables {
		tables[i] = t.tableAt(t.follow(start + 4*i))
	}
	return tables
}

// pick returns items[i], for an index that came from the file.
func pick[T any](s *source, items []T, i int, noun string) (item T) {
	if i < 0 || i >= len(items) {
		s.fail("it refers to %s %d, but there are %d", noun, i, len(items))
		return item
	}
	return items[i]
}
