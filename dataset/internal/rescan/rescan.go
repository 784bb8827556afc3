// Package rescan rewrites, without loss, the JPEG files that image/jpeg misreads.
//
// In a scan of one component, restart markers come after a number of blocks. image/jpeg counts them as if the scan had
// every component, and so loses its place in most progressive files that have such markers.
package rescan

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"iter"
	"slices"
)

// Markers.
const (
	baselineFrame    = 0xc0
	sequentialFrame  = 0xc1
	progressiveFrame = 0xc2
	huffmanTables    = 0xc4
	firstRestart     = 0xd0
	startOfImage     = 0xd8
	endOfImage       = 0xd9
	startOfScan      = 0xda
	restartInterval  = 0xdd
)

// mostScans bounds the work, since a scan of a few bytes can visit every block. Encoders write about ten.
const mostScans = 256

var errHeader = errors.New("a header is wrong")

// Mend returns a file that image/jpeg would misread as one sequential scan of the same coefficients, and any other as it is.
// size is that of the image, which the caller has found to fit in memory.
func Mend(file []byte, size image.Point) ([]byte, error) {
	if !isMisread(file) {
		return file, nil
	}
	var d decoder
	mended, scans := []byte{0xff, startOfImage}, 0
	for s := range segments(file) {
		var err error
		switch s.marker {
		case baselineFrame, sequentialFrame, progressiveFrame:
			err = d.readFrame(s.body, size)
			mended = appendSegment(mended, sequentialFrame, s.body)
		case huffmanTables:
			err = d.readTables(s.body)
		case restartInterval:
			d.interval = intervalOf(s.body)
		case startOfScan:
			if scans++; scans > mostScans {
				return nil, fmt.Errorf("it has over %d scans", mostScans)
			}
			err = d.readScan(s.body, s.data)
		case endOfImage:
			return appendSegment(d.appendScan(mended), endOfImage, nil), nil
		default:
			mended = appendSegment(mended, s.marker, s.body)
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, errCutShort
}

// isMisread looks for restart markers in a scan of one component that has several blocks in each unit.
func isMisread(file []byte) bool {
	var components []component
	interval := 0
	for s := range segments(file) {
		switch s.marker {
		case baselineFrame, sequentialFrame, progressiveFrame:
			components = componentsOf(s.body)
		case restartInterval:
			interval = intervalOf(s.body)
		case startOfScan:
			alone := func(c component) bool { return bytes.HasPrefix(s.body, []byte{1, c.id}) && c.blocks != image.Pt(1, 1) }
			if interval > 0 && len(components) > 1 && slices.ContainsFunc(components, alone) {
				return true
			}
		}
	}
	return false
}

func intervalOf(body []byte) int {
	if len(body) != 2 {
		return 0
	}
	return int(binary.BigEndian.Uint16(body))
}

// segment is a marker with its header, and the data up to the next marker that is no restart.
type segment struct {
	marker     byte
	body, data []byte
}

func segments(file []byte) iter.Seq[segment] {
	return func(yield func(segment) bool) {
		for rest := file[nextMarker(file):]; len(rest) >= 2; {
			s := segment{marker: rest[1]}
			if s.marker == endOfImage {
				yield(s)
				return
			}
			if len(rest) < 4 {
				return
			}
			end := 2 + int(binary.BigEndian.Uint16(rest[2:]))
			if end < 4 || end > len(rest) {
				return
			}
			next := end + nextMarker(rest[end:])
			if s.body, s.data, rest = rest[4:end], rest[end:next], rest[next:]; !yield(s) {
				return
			}
		}
	}
}

// nextMarker gives the position of the first marker that has a header or ends the image, or else the length of data.
func nextMarker(data []byte) int {
	for at := 0; ; at++ {
		found := bytes.IndexByte(data[at:], 0xff)
		if at += found; found < 0 || at+1 == len(data) {
			return len(data)
		}
		if marker := data[at+1]; marker != 0 && marker != 0xff && (marker < firstRestart || marker > startOfImage) {
			return at
		}
	}
}

func appendSegment(file []byte, marker byte, body []byte) []byte {
	if file = append(file, 0xff, marker); marker == endOfImage {
		return file
	}
	return append(binary.BigEndian.AppendUint16(file, uint16(2+len(body))), body...)
}
