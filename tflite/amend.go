package tflite

import (
	"maps"
	"math"
	"slices"
)

// amender builds a FlatBuffer that differs from an old one in a few tables, without knowing their other fields.
// The old bytes end the new buffer, and an amended table's vtable points at the fields in them that stay.
type amender struct {
	*builder
	old *source
	// start is where the old bytes begin.
	start offset
}

func newAmender(old *source) *amender {
	a := &amender{builder: newBuilder(0, 0), old: old}
	a.start = a.embed(0)
	return a
}

// embed copies the old bytes from a position on, aligned as they were. It returns where their byte 0 would be.
func (a *amender) embed(from int) offset {
	from &^= bufferAlignment - 1
	a.Prep(bufferAlignment, len(a.old.data)-from)
	return a.CreateByteVector(a.old.data[from:]) - 4 + offset(from)
}

// keep returns an old table as it is.
func (a *amender) keep(t table) offset {
	if !t.present() {
		return a.table(nil)
	}
	return a.start - offset(t.at)
}

// amend returns a table with the fields of an old one, but for those in changes, where 0 removes one.
func (a *amender) amend(t table, changes map[int]offset) offset {
	const room = 256 // for the changed fields
	places, size, start := make([]offset, t.slots), 0, a.start
	if t.present() {
		size = int(load[uint16](t.source, t.vtable+2))
		// A vtable reaches 64 kB. All that a table refers to lies after it, so that much is brought nearer.
		if int(a.Offset()-a.keep(t))+size+room > math.MaxUint16 && t.spend(len(t.data)-t.at) {
			start = a.embed(t.at)
		}
	}
	for slot := range places {
		if at := t.field(slot); at != 0 {
			places[slot] = start - offset(at)
		}
	}
	a.Prep(4, 0)
	end := a.Offset()
	if t.present() {
		end = start - offset(t.at+size)
	}
	for _, slot := range slices.Sorted(maps.Keys(changes)) {
		places = append(places, make([]offset, max(slot+1-len(places), 0))...)
		if places[slot] = 0; changes[slot] != 0 {
			a.PrependUOffsetT(changes[slot])
			places[slot] = a.Offset()
		}
	}
	vtableSize := 4 + 2*len(places)
	a.PrependInt32(int32(vtableSize))
	at := a.Offset()
	for _, place := range slices.Backward(places) {
		if place == 0 {
			place = at
		}
		a.PrependUint16(uint16(at - place))
	}
	a.PrependUint16(uint16(at - end))
	a.PrependUint16(uint16(vtableSize))
	return at
}
