package flexmap

import (
	"encoding/base64"
	"maps"
	"strings"
	"testing"
)

// TensorFlow's converter encoded the last of these nodes, which also has an attribute that is no number.
var flexNodes = map[string]map[string]float64{
	"EEF1ZGlvU3BlY3Ryb2dyYW0ATBIQQXVkaW9TcGVjdHJvZ3JhbSoRCgt3aW5kb3dfc2l6ZRICGAgqDAoGc3RyaWRlEgIYBCoXChFtYWduaXR1ZGVfc3F1YXJlZBICKAEAAmBPFBQEKAE=": {"window_size": 8, "stride": 4, "magnitude_squared": 1},
	"BE1mY2MAgxIETWZjYyoeChVsb3dlcl9mcmVxdWVuY3lfbGltaXQSBSUAAKRBKh4KFXVwcGVyX2ZyZXF1ZW5jeV9saW1pdBIFJQAAekUqHgoYZmlsdGVyYmFua19jaGFubmVsX2NvdW50EgIYBCobChVkY3RfY29lZmZpY2llbnRfY291bnQSAhgDAAKLhhQUBCgB": {
		"lower_frequency_limit": 20.5, "upper_frequency_limit": 4000, "filterbank_channel_count": 4, "dct_coefficient_count": 3,
	},
	"D1RlbnNvckxpc3RTdGFjawBAEg9UZW5zb3JMaXN0U3RhY2saABoAKhMKDWVsZW1lbnRfZHR5cGUSAjABKhIKDG51bV9lbGVtZW50cxICGAEyAAACU0MUFAQoAQ==": {"num_elements": 1},
}

func fromBase64(tb testing.TB, text string) []byte {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

func TestAttributes(t *testing.T) {
	for text, want := range flexNodes {
		data := fromBase64(t, text)
		if got, err := Options("FlexOp", data); err != nil || !maps.Equal(got, want) {
			t.Errorf("got %v and %v; want %v", got, err, want)
		}
		if got, err := Options("FlexOp", data[len(data)/2:]); err == nil {
			t.Errorf("half of a node was read as %v", got)
		}
		if got, err := Options("Op", data); err == nil {
			t.Errorf("a node was read as the map %v", got)
		}
	}
}

func FuzzOptions(f *testing.F) {
	for text := range flexNodes {
		f.Add(fromBase64(f, text))
	}
	for text := range flexMaps {
		f.Add(decode(f, text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, name := range []string{"Op", "FlexOp"} {
			numbers, _ := Options(name, data)
			whole := map[string]int32{}
			for key, number := range numbers {
				if len(key) <= longestKey && !strings.Contains(key, "\x00") {
					whole[key] = int32(number)
				}
			}
			again, err := Numbers(Encode(whole))
			if err != nil || !maps.EqualFunc(whole, again, func(a int32, b float64) bool { return float64(a) == b }) {
				t.Errorf("%v was written and read as %v, %v", whole, again, err)
			}
		}
	})
}
