package tflite

import (
	"bytes"
	"math"
	"testing"

	"github.com/qtool-dev/qtool/ir"
)

// Real thresholds would take gigabytes, so these tests lower them.
func TestLargeBuffersTrailTheFlatBuffer(t *testing.T) {
	defer func(trailing, outside int) { trailingFrom, outsideFrom = trailing, outside }(trailingFrom, outsideFrom)
	m, err := ReadFile("../testdata/fashion/model.tflite")
	if err != nil {
		t.Fatal(err)
	}
	m.Files = []ir.Blob{{Name: "labels.txt", Data: []byte("cat")}}
	var first []byte
	for _, thresholds := range [][2]int{{math.MaxInt, math.MaxInt}, {1 << 16, math.MaxInt}, {1 << 16, 0}} {
		trailingFrom, outsideFrom = thresholds[0], thresholds[1]
		data, err := Encode(m)
		if err != nil {
			t.Fatal(err)
		}
		if first == nil {
			first = data
		} else if bytes.Equal(data, first) || len(data) > len(first)*101/100 {
			t.Errorf("%v: the file has %d bytes, against %d", thresholds, len(data), len(first))
		}
		read, err := Read(data)
		if err != nil {
			t.Fatal(err)
		}
		trailingFrom, outsideFrom = math.MaxInt, math.MaxInt
		if again, err := Encode(read); err != nil || !bytes.Equal(again, first) {
			t.Errorf("%v: the model changed: %v", thresholds, err)
		}
	}
}
