package flexmap

import (
	"encoding/hex"
	"maps"
	"testing"
)

// The FlatBuffers library for Python wrote these, with values of 1, 4 and 8 bytes.
var flexMaps = map[string]map[string]float64{
	"61006f6e006e616d6500017800030e0a0e030103fd0a01041468062401":                               {"a": -3, "on": 1},
	"6e00720002050400030000000100000002000000701101000000003f060e0a2601":                       {"n": 70000, "r": 0.5},
	"72000103000000000500000000000000010000000000000001000000000000009a9999999999b93f0f092701": {"r": 0.1},
}

func decode(tb testing.TB, text string) []byte {
	data, err := hex.DecodeString(text)
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

func TestNumbers(t *testing.T) {
	for text, want := range flexMaps {
		data := decode(t, text)
		if got, err := Numbers(data); err != nil || !maps.Equal(got, want) {
			t.Errorf("Numbers(%s) = %v, %v; want %v", text, got, err, want)
		}
		for start := 1; start <= len(data); start++ {
			if got, err := Numbers(data[start:]); err == nil {
				t.Errorf("Numbers(%x) = %v; want an error", data[start:], got)
			}
		}
	}
	if got, err := Numbers(decode(t, "0201020404042801")); err == nil {
		t.Errorf("a vector was read as the map %v", got)
	}
}

func TestSet(t *testing.T) {
	data := decode(t, "6e00720002050400030000000100000002000000701101000000003f060e0a2601")
	if !Set(data, "n", 1<<30) || Set(data, "n", 1<<32) || Set(data, "r", 1) || Set(data, "absent", 1) {
		t.Error("want only an integer that fits to be set")
	}
	if got, _ := Numbers(data); !maps.Equal(got, map[string]float64{"n": 1 << 30, "r": 0.5}) {
		t.Errorf("the map is now %v", got)
	}
}
