package page

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"html/template"
	"image"
	"math"
	"math/cmplx"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/wav"
	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/dsp/window"
)

// soundColumns is the width of a sound's outline and of its spectrogram.
const soundColumns = 240

// Sound is a waveform, which the page plays and draws.
type Sound struct {
	Title string
	Wave  []float32
	Rate  int
}

// level is what counts as full scale: 1, or that of 16-bit integers.
func (s Sound) level() float32 {
	if max(slices.Max(s.Wave), -slices.Min(s.Wave)) > 64 {
		return 1 << 15
	}
	return 1
}

// URL holds the sound as a WAV file.
func (s Sound) URL() (template.URL, error) {
	var file bytes.Buffer
	level := s.level()
	err := wav.Write(&file, lists.Map(s.Wave, func(x float32) float32 { return x / level }), s.Rate, 1)
	return template.URL("data:audio/wav;base64," + base64.StdEncoding.EncodeToString(file.Bytes())), err
}

// Outline draws the least and the greatest value of each column, from -20 to 20.
func (s Sound) Outline() string {
	var path strings.Builder
	level := s.level()
	height := func(x float32) float64 { return math.Round(-200*float64(min(max(x/level, -1), 1))) / 10 }
	for column := range soundColumns {
		if part := s.Wave[column*len(s.Wave)/soundColumns : (column+1)*len(s.Wave)/soundColumns]; len(part) > 0 && graph.Finite(part...) {
			fmt.Fprintf(&path, "M%d %vV%.1f", column, height(slices.Max(part)), height(slices.Min(part))+0.3)
		}
	}
	return path.String()
}

// Spectrogram has low frequencies at the bottom, and runs from white at -90 dB to black at -10.
func (s Sound) Spectrogram() image.Image {
	const size, quietest, loudest = 256, -90, -10
	picture, transform, level := image.NewGray(image.Rect(0, 0, soundColumns, size/2)), fourier.NewFFT(size), s.level()
	for column := range soundColumns {
		frame, start := make([]float64, size), column*max(len(s.Wave)-size, 0)/soundColumns
		for i, x := range s.Wave[start:min(start+size, len(s.Wave))] {
			frame[i] = float64(x / level)
		}
		for bin, c := range transform.Coefficients(nil, window.Hann(frame))[:size/2] {
			share := (20*math.Log10(cmplx.Abs(c)*4/size) - quietest) / (loudest - quietest)
			picture.Pix[picture.PixOffset(column, size/2-1-bin)] = uint8(255 * (1 - min(max(share, 0), 1)))
		}
	}
	return picture
}
