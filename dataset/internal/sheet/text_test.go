package sheet

import (
	"strings"
	"testing"
)

// Short reads would make the time for a line grow with the square of its length.
func TestTextFillsTheBuffer(t *testing.T) {
	buffer := make([]byte, 1<<20)
	if n, err := Text(strings.NewReader(strings.Repeat("x", 2<<20))).Read(buffer); n != len(buffer) || err != nil {
		t.Errorf("read %d bytes, %v", n, err)
	}
}
