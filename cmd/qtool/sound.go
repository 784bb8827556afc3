package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/wav"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// writeSound runs the samples, and writes the first output that is not fed back as one recording.
func (c *call) writeSound(program *runtime.Program, data dataset.Data, job drive.Job) (result runResult, err error) {
	const mostChannels, fullScale16 = 8, 1 << 15
	set, path := data[0], c.String("output")
	port := slices.IndexFunc(lists.Below(len(set.Signature.Outputs)), func(port int) bool {
		return !slices.ContainsFunc(set.FeedBack, func(link dataset.FeedBack) bool { return link.Output == port })
	})
	if len(data) > 1 || port < 0 {
		return result, fmt.Errorf("%s can hold one output of one signature; choose that with --data SIGNATURE=FILE, or write an .npz", path)
	}
	var sound []float32
	name, rate, channels := set.Signature.Outputs[port].Name, c.Int("sample-rate"), 1
	job.Ordered = func(sample drive.Result) error {
		t := sample.Outputs[0][port]
		sizes := slices.DeleteFunc(slices.Clone(t.Shape), func(size int) bool { return size == 1 })
		if len(sizes) == 2 {
			channels = sizes[1]
		}
		values := t.Floats()
		switch rate = cmp.Or(rate, sample.Sample.Rate); {
		case len(sizes) > 2 || channels > mostChannels || t.Quant == nil && t.DType != ir.Float32 && t.DType != ir.Int16:
			return fmt.Errorf("output %q is %s%v, which is no waveform of frames and channels; write an .npz in place of %s", name, t.DType, t.Shape, path)
		case rate == 0:
			return usageError("%s needs --sample-rate, since the samples are no WAV files", path)
		case len(sound)+len(values) > wav.MostValues:
			return fmt.Errorf("%s would be longer than a WAV file can be; give fewer samples", path)
		case t.Quant == nil && t.DType == ir.Int16:
			values = lists.Map(values, func(x float32) float32 { return x / fullScale16 })
		}
		if sound = append(sound, values...); sample.Index == 0 {
			result.Outputs = []runOutput{{name, set.Len(), ir.Int16, append(ir.Shape{}, t.Shape...)}}
		}
		return nil
	}
	if err := drive.Run(c.ctx, set, []*runtime.Program{program}, job); err != nil {
		return result, err
	}
	if slices.ContainsFunc(sound, func(x float32) bool { return !(x >= -1 && x <= 1) }) {
		c.warn(fmt.Sprintf("output %q goes beyond -1 to 1, so %s is clipped; an .npz keeps the values", name, path))
	}
	return result, c.writeFile(path, func(w io.Writer) error { return wav.Write(w, sound, rate, channels) })
}
