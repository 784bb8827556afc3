package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/wav"
	"github.com/qtool-dev/qtool/ir"
)

// recording says how a WAV file feeds an input. It is zero for other files.
type recording struct {
	in                   input
	rate, frames, window int
	// channels are those that the input takes, of the stored ones.
	channels, stored int
}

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
	t.sound = recording{in, sound.Rate, sound.Frames, window, channels, sound.Channels}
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

// Windows says, for each set with WAV files, how they were cut and fed.
func (d Data) Windows() (accounts []string) {
	for _, s := range d {
		if recorded := s.recorded(); len(recorded) > 0 {
			accounts = append(accounts, describeWindows(recorded))
		}
	}
	return accounts
}

func (s *Set) recorded() []*part {
	return slices.DeleteFunc(slices.Clone(s.parts), func(p *part) bool { return p.sound.window == 0 })
}

func describeWindows(parts []*part) string {
	var windows, padded, mixed, dropped int
	for _, p := range parts {
		windows += p.rows
		if dropped += max(0, p.sound.frames-p.rows*p.sound.window); p.sound.frames < p.sound.window {
			padded++
		}
		if p.sound.channels < p.sound.stored {
			mixed++
		}
	}
	r, files := parts[0].sound, parts[0].path
	duration := func(frames int) string { return display.Number(float64(frames)/float64(max(r.rate, 1))) + " s" }
	if len(parts) > 1 {
		files += " and " + display.Count(len(parts)-1, "other file")
	}
	cut, scale := fmt.Sprintf("cut into %s of %d frames (%s) with no overlap", display.Count(windows, "window"), r.window, duration(r.window)), "-1 to 1"
	if len(squeezed(r.in.Shape)) == 0 {
		cut = "taken whole"
	}
	if r.in.dtype() == ir.Int16 {
		scale = "-32768 to 32767"
	}
	account := fmt.Sprintf("%s: sound of %d Hz is %s, and fed to input %q as a waveform from %s", files, r.rate, cut, r.in.port, scale)
	if mixed > 0 {
		account += "; channels are averaged in " + display.Count(mixed, "file")
	}
	if padded > 0 {
		account += "; zeros pad " + display.Count(padded, "short file")
	}
	if dropped > 0 {
		account += "; the " + duration(dropped) + " left over is dropped"
	}
	return account
}
