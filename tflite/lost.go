package tflite

import (
	"bytes"
	"fmt"
	"slices"
)

// lose notes something in the file that a module has no place for.
func (r *reader) lose(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(r.m.Lost, warning) {
		r.m.Lost = append(r.m.Lost, warning)
	}
}

// loseNewFields looks past the slots that the format is known to have.
func (r *reader) loseNewFields(noun string, known int, tables ...table) {
	for _, t := range tables {
		for slot := known; slot < t.slots && r.spend(2); slot++ {
			if t.field(slot) != 0 {
				r.lose("%s has a field that this qtool does not know, which is dropped; a newer qtool may keep it", noun)
				return
			}
		}
	}
}

// loseTail looks at what lies between all that has been read and the appended files.
func (r *reader) loseTail() {
	tail := r.data[r.reach:]
	if len(r.m.Files) > 0 {
		tail, _, _ = bytes.Cut(tail, []byte("PK\x03\x04"))
	}
	const emptyArchive, litter = "PK\x05\x06", 15 // Some writers leave a small table that nothing refers to.
	if tail = bytes.Trim(tail, "\x00"); len(tail) > litter && !bytes.HasPrefix(tail, []byte(emptyArchive)) {
		r.lose("the %d bytes that follow the model are dropped, as nothing in it points to them and they are no sound zip archive; "+
			"if an app reads them, append them again", len(tail))
	}
}
