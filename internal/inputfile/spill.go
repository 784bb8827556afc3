package inputfile

import (
	"bytes"
	"io"
)

// MostHeld is the size from which [Spill] takes a file.
const MostHeld = 256 << 20

// Spill returns what fill writes, which is all or a part of about so many bytes. If those are many, it is mapped from
// a nameless file until the program ends, and evict takes its pages out of memory for now.
func Spill(about int, fill func(io.Writer) error) (data []byte, evict func(), err error) {
	if about >= MostHeld {
		return spill(fill)
	}
	return hold(fill)
}

func hold(fill func(io.Writer) error) ([]byte, func(), error) {
	var held bytes.Buffer
	err := fill(&held)
	return held.Bytes(), func() {}, err
}

// Size counts the bytes that fill writes.
func Size(fill func(io.Writer) error) (int, error) {
	var size counter
	err := fill(&size)
	return int(size), err
}

type counter int

func (c *counter) Write(data []byte) (int, error) {
	*c += counter(len(data))
	return len(data), nil
}
