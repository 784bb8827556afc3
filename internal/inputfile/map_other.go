//go:build !unix

package inputfile

import (
	"io"
)

// Map is [Read] on this system.
func Map(path string) ([]byte, error) { return Read(path) }

func spill(fill func(io.Writer) error) ([]byte, func(), error) { return hold(fill) }
