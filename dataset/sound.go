package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/wav"
	"github.com/qtool-dev/qtool/ir"
)

// readSound cuts a WAV file into consecutive windows of the input's length. A file shorter than one is padded.
func (l *loader) readSound(t *table, file *io.SectionReader, inputs []input) error {
	in, err := onlyInput(inputs, "WAV files")
	if err != nil {
		return err
	}
	sound, err := wav.Open(file)
	if err != nil {
		return err
	}
	if sound.Frames == 0 {
		return errors.New("the WAV file has no sound in it; remove it")
	}
	if sound.CutShort {
		l.notef("%s is cut short: it ends after %d frames, before its header says", t.path, sound.Frames)
	}
	if l.sound = cmp.Or(l.sound, precedent[int]{t.path, sound.Rate}); sound.Rate != l.sound.value {
		return fmt.Errorf("its sample rate is %d Hz, but that of %s is %d Hz; resample them all to the model's rate",
			sound.Rate, l.sound.path, l.sound.value)
	}
	window, channels, ok := in.window(sound)
	if !ok {
		return unfit{fmt.Errorf("input %s does not take a waveform of %d channels; compute its features and save them as arrays", in, sound.Channels)}
	}
	t.rate = sound.Rate
	t.columns[in.port] = ready(computed{max(1, sound.Frames/window), func(i int, _ []byte) (ir.Tensor, error) {
		values, err := sound.Read(i*window, window, channels == 1)
		if in.dtype() == ir.Int16 {
			values = lists.Map(values, func(x float32) float32 { return float32(min(max(math.Round(float64(x)*(1<<15)), -1<<15), 1<<15-1)) })
		}
		return ir.NewTensor(ir.Shape{window, channels}, values), err
	}})
	return nil
}

// window gives the frames and channels in a sample of the sound. An input of open length takes it whole.
func (in input) window(sound *wav.Sound) (frames, channels int, ok bool) {
	switch sizes := squeezed(in.Shape); {
	case len(sizes) == 0:
		frames, channels = sound.Frames, 1
	case len(sizes) == 1:
		frames, channels = sizes[0], 1
	case len(sizes) == 2 && sizes[1] == sound.Channels:
		frames, channels = sizes[0], sound.Channels
	}
	return frames, channels, frames > 0 && in.fits(ir.Shape{frames, channels})
}
