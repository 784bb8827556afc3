package wav

import (
	"encoding/binary"
	"io"
	"math"

	"github.com/qtool-dev/qtool/internal/lists"
)

// MostValues is how many a file of 16 bits can hold.
const MostValues = 1<<31 - 64

// Write stores values from -1 to 1, and clips any others. Those of a frame lie side by side.
func Write(w io.Writer, values []float32, rate, channels int) error {
	const width = 2
	size := uint32(width * len(values))
	for _, field := range []any{
		[]byte("RIFF"), 36 + size, []byte("WAVEfmt "), uint32(16), uint16(integers), uint16(channels),
		uint32(rate), uint32(rate * channels * width), uint16(channels * width), uint16(8 * width), []byte("data"), size,
		lists.Map(values, func(x float32) int16 {
			return int16(min(max(math.Round(float64(x)*(1<<15)), math.MinInt16), math.MaxInt16))
		}),
	} {
		if err := binary.Write(w, le, field); err != nil {
			return err
		}
	}
	return nil
}
