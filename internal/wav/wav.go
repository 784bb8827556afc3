// Package wav reads any part of a WAV or RF64 file of integer or float samples, and writes files of 16 bits.
package wav

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

// Sound is an open WAV file. A frame holds one value for each channel.
type Sound struct {
	Rate, Channels, Frames int
	// CutShort says that the file ends before the frames that its header announces.
	CutShort bool

	data   io.ReaderAt
	width  int
	decode func([]byte) float32
}

type encoding struct{ format, bits uint16 }

const integers, floats, extensible = 1, 3, 0xfffe

var le = binary.LittleEndian

var decoders = map[encoding]func([]byte) float32{
	{integers, 8}:  func(b []byte) float32 { return (float32(b[0]) - 128) / (1 << 7) },
	{integers, 16}: func(b []byte) float32 { return float32(int16(le.Uint16(b))) / (1 << 15) },
	{integers, 24}: func(b []byte) float32 { return float32(int32(int8(b[2]))<<16|int32(le.Uint16(b))) / (1 << 23) },
	{integers, 32}: func(b []byte) float32 { return float32(int32(le.Uint32(b))) / (1 << 31) },
	{floats, 32}:   func(b []byte) float32 { return math.Float32frombits(le.Uint32(b)) },
	{floats, 64}:   func(b []byte) float32 { return float32(math.Float64frombits(le.Uint64(b))) },
}

const (
	remedy     = "convert it with: ffmpeg -i IN -c:a pcm_s16le OUT.wav"
	mostChunks = 1000
	// A recorder that streams cannot know the size, and announces at least unknownSize.
	unknownSize = 0x7ff00000
)

// Open reads the header of the WAV file in r.
func Open(r *io.SectionReader) (*Sound, error) {
	var riff [12]byte
	if _, err := r.ReadAt(riff[:], 0); err != nil || !slices.Contains([]string{"RIFF", "RF64", "BW64"}, string(riff[:4])) || string(riff[8:]) != "WAVE" {
		return nil, errors.New("not a WAV file; " + remedy)
	}
	var s Sound
	offset, longSize := int64(len(riff)), int64(0)
	for range mostChunks {
		var chunk [8]byte
		if _, err := r.ReadAt(chunk[:], offset); err != nil {
			break
		}
		start, announced := offset+int64(len(chunk)), int64(le.Uint32(chunk[4:]))
		known := announced < unknownSize
		if string(chunk[:4]) == "data" && longSize > 0 {
			announced, known = longSize, true
		}
		size := min(announced, r.Size()-start)
		body := io.NewSectionReader(r, start, size)
		switch id := string(chunk[:4]); {
		case id == "ds64": // RF64 has the sizes of the file and of its data here, in 64 bits.
			var sizes [16]byte
			_, _ = io.ReadFull(body, sizes[:]) // Without them, the data's own header counts.
			longSize = int64(le.Uint64(sizes[8:]))
		case id == "fmt ":
			if err := s.readFormat(body); err != nil {
				return nil, err
			}
		case id == "data" && s.decode != nil:
			s.data, s.Frames = body, int(size)/(s.width*s.Channels)
			s.CutShort = size < announced && known
			return &s, nil
		}
		offset = start + size + size%2
	}
	return nil, errors.New("the WAV file has no sound in it, or is cut short; replace or remove it")
}

func (s *Sound) readFormat(body io.Reader) error {
	var fields [26]byte
	n, _ := io.ReadFull(body, fields[:])
	e := encoding{le.Uint16(fields[0:]), le.Uint16(fields[14:])}
	if e.format == extensible {
		e.format = le.Uint16(fields[24:])
	}
	s.Channels, s.Rate, s.width, s.decode = int(le.Uint16(fields[2:])), int(le.Uint32(fields[4:])), int(e.bits/8), decoders[e]
	if n < 16 || s.Channels == 0 || s.decode == nil {
		return fmt.Errorf("the WAV file has %d channels of %d bits in format %d, but qtool reads plain integers and floats; %s",
			s.Channels, e.bits, e.format, remedy)
	}
	return nil
}

// Read returns count frames from first on, with integers scaled to -1..1. Frames past the end are silent.
// With mono set, each frame is the mean of its channels.
func (s *Sound) Read(first, count int, mono bool) ([]float32, error) {
	frameBytes := s.width * s.Channels
	data := make([]byte, min(count, s.Frames-first)*frameBytes)
	if n, err := s.data.ReadAt(data, int64(first*frameBytes)); n < len(data) {
		return nil, err
	}
	mixed := 1
	if mono {
		mixed = s.Channels
	}
	values := make([]float32, count*s.Channels/mixed)
	for i := range len(data) / (s.width * mixed) {
		for c := range mixed {
			values[i] += s.decode(data[(i*mixed+c)*s.width:])
		}
		values[i] /= float32(mixed)
	}
	return values, nil
}
