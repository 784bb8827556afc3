package picture

import (
	"encoding/binary"

	"golang.org/x/image/tiff"
)

// directory is the tags of one image in a TIFF file, or in EXIF data, which has that form.
type directory struct {
	// tags holds the first value of each tag whose values are integers in the entry itself.
	tags map[uint16]uint32
	next int
}

// The tags that qtool reads itself.
const (
	subfileTag     = 254
	widthTag       = 256
	heightTag      = 257
	orientationTag = 274
	channelsTag    = 277
	planarTag      = 284
)

// directoryAt reads as much of a directory as there is. At offset 0 it reads the first.
func directoryAt(file []byte, offset int) directory {
	const entryBytes, long = 12, 4
	d := directory{tags: map[uint16]uint32{}}
	if len(file) < 8 {
		return d
	}
	var order binary.ByteOrder = binary.BigEndian
	if file[0] == 'I' {
		order = binary.LittleEndian
	}
	if offset == 0 {
		offset = int(order.Uint32(file[4:]))
	}
	count, entries := skip(file, offset), skip(file, offset+2)
	for i := 0; len(entries) >= entryBytes && i < int(order.Uint16(count)); i, entries = i+1, entries[entryBytes:] {
		if d.tags[order.Uint16(entries)] = uint32(order.Uint16(entries[8:])); order.Uint16(entries[2:]) == long {
			d.tags[order.Uint16(entries)] = order.Uint32(entries[8:])
		}
	}
	if len(entries) >= 4 {
		d.next = int(order.Uint32(entries))
	}
	return d
}

// checkTIFF refuses what the decoder would misread, or read only a part of. A smaller second image is a thumbnail.
func checkTIFF(file []byte) error {
	const separatePlanes, reduced = 2, 1
	first := directoryAt(file, 0)
	if first.tags[planarTag] == separatePlanes && first.tags[channelsTag] > 1 {
		return tiff.UnsupportedError("colours in separate planes")
	}
	if first.next == 0 {
		return nil
	}
	if second := directoryAt(file, first.next).tags; second[subfileTag]&reduced == 0 &&
		second[widthTag] >= first.tags[widthTag] && second[heightTag] >= first.tags[heightTag] {
		return errPages
	}
	return nil
}
