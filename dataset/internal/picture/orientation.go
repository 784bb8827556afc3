package picture

import (
	"bytes"
	"encoding/binary"
	"image"
)

// orientation leads from an upright image to the stored one: first mirror, then swap the axes.
type orientation struct{ mirrorX, mirrorY, swap bool }

// orientations is indexed by the EXIF tag's value.
var orientations = map[uint32]orientation{
	2: {mirrorX: true}, 3: {mirrorX: true, mirrorY: true}, 4: {mirrorY: true},
	5: {swap: true}, 6: {mirrorX: true, swap: true}, 7: {mirrorX: true, mirrorY: true, swap: true}, 8: {mirrorY: true, swap: true},
}

func (o orientation) size(size image.Point) image.Point {
	if o.swap {
		return image.Pt(size.Y, size.X)
	}
	return size
}

// point gives the stored position of pixel p of an upright image of the given size.
func (o orientation) point(p, size image.Point) image.Point {
	if o.mirrorX {
		p.X = size.X - 1 - p.X
	}
	if o.mirrorY {
		p.Y = size.Y - 1 - p.Y
	}
	return o.size(p)
}

func (o orientation) rect(r image.Rectangle, size image.Point) image.Rectangle {
	one := image.Pt(1, 1)
	r = image.Rectangle{o.point(r.Min, size), o.point(r.Max.Sub(one), size)}.Canon()
	return image.Rectangle{r.Min, r.Max.Add(one)}
}

// orientationOf reads the orientation tag. As in viewers, damaged EXIF data count as none.
func orientationOf(file []byte, format string) orientation {
	return orientations[directoryAt(bytes.TrimPrefix(exifOf(file, format), exifMark), 0).tags[orientationTag]]
}

var exifMark = []byte("Exif\x00\x00")

// exifOf walks the file's chunks, and returns the rest of the file from the start of its EXIF data.
func exifOf(file []byte, format string) []byte {
	const jpegScan, jpegApp1 = 0xda, 0xe1
	switch format {
	case "jpeg":
		for c := skip(file, 2); len(c) >= 4 && c[1] != jpegScan; c = skip(c, 2+int(binary.BigEndian.Uint16(c[2:]))) {
			if c[1] == jpegApp1 && bytes.HasPrefix(c[4:], exifMark) {
				return c[4:]
			}
		}
	case "tiff":
		return file
	case "png":
		for c := skip(file, 8); len(c) >= 8; c = skip(c, 12+int(binary.BigEndian.Uint32(c))) {
			if string(c[4:8]) == "eXIf" {
				return c[8:]
			}
		}
	case "webp":
		for c := skip(file, 12); len(c) >= 8; c = skip(c, (9+int(binary.LittleEndian.Uint32(c[4:])))&^1) {
			if string(c[:4]) == "EXIF" {
				return c[8:]
			}
		}
	}
	return nil
}

func skip(data []byte, n int) []byte { return data[min(n, len(data)):] }
