package dataset_test

import (
	"bytes"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/ir"
)

// FuzzOpen covers every format but images, whose decoder has a target of its own.
func FuzzOpen(f *testing.F) {
	const classes = "classes.txt"
	paths := []string{"d.csv", "d.jsonl", "d.wav", "d.npz", "d.npy", "d.bin", classes, "d.txt"}
	models := []*ir.Module{
		model("x: float32[?,2]"), model("x: uint8[1,?,?,1]"), model("x: int16[1,?]"), model("x: int8[1,2]<0.5>, s: string[1]"), model(stateful),
		model(encoder), model(decoder),
	}
	options := []dataset.Options{
		{}, {Split: "test", Limit: 2}, {LabelColumn: "1", LabelOffset: -1}, {Columns: []string{"2-3"}, SequenceLength: 2}, withWords,
	}
	for name, text := range spellings {
		f.Add(text, uint8(strings.Count(name, ".jsonl")), uint8(0), uint8(0))
	}
	archive := npz(arrays{"x": ramp(2, 2), "labels": ramp(2)})
	f.Add("file,label,split\nm/cat/a.png,cat,test\nm\\dog\\b.png,dog,test\n", uint8(0), uint8(1), uint8(1))
	f.Add("m/a.wav;1\nm/a.wav;0\n", uint8(0), uint8(2), uint8(0))
	f.Add(`{"x": [1, 2], "s": "a", "label": "cat"}`, uint8(1), uint8(3), uint8(0))
	f.Add(wave(1, 16, 2, 8000, []int16{1, 2, 3, 4}), uint8(2), uint8(0), uint8(0))
	f.Add(archive, uint8(3), uint8(0), uint8(0))
	f.Add(npz(arrays{"x/0": ramp(2, 2), "x/1": ramp(1, 2), "labels/0": ramp(2), "labels/1": ramp(1)}), uint8(3), uint8(0), uint8(0))
	f.Add(archive[strings.LastIndex(archive, "\x93NUMPY"):], uint8(4), uint8(4), uint8(3))
	f.Add("12345678", uint8(5), uint8(0), uint8(0))
	f.Add("0 Dog\r\n1 cat\r\n", uint8(6), uint8(1), uint8(0))
	f.Add("Dog,1\ncat,0\n", uint8(6), uint8(1), uint8(0))
	f.Add(`{"id2label": {"0": ["n1", "dog"], "1": {"name": "cat"}}}`, uint8(6), uint8(1), uint8(0))
	f.Add("names:\n  - dog\n  - cat\n", uint8(6), uint8(1), uint8(0))
	f.Add(rf64("RF64", 4, []int16{1, 2}), uint8(2), uint8(2), uint8(0))
	f.Add(saved(ramp(2, 2), ramp(2)), uint8(4), uint8(0), uint8(0))
	f.Add(stored(noise[float64](16)), uint8(5), uint8(0), uint8(0))
	f.Add("label,text\n1,\"a\nb\"\n", uint8(0), uint8(5), uint8(4))
	f.Add(`{"text": "a b c d e"}`, uint8(1), uint8(6), uint8(4))
	f.Add(`{"input_ids": [3, 4], "attention_mask": [1, 0]}`, uint8(1), uint8(6), uint8(0))
	f.Add("a b\nc d e", uint8(7), uint8(6), uint8(4))

	folder := f.TempDir()
	writeFiles(folder, files{"m/cat/a.png": solid(1, 1, 1), "m/dog/b.png": solid(2, 2, 2), "m/a.wav": wave(1, 8, 1, 8000, []uint8{1, 2})})
	f.Fuzz(func(t *testing.T, contents string, format, m, o uint8) {
		path, opts := paths[int(format)%len(paths)], options[int(o)%len(options)]
		opts.MaxUnpackedBytes = 1 << 20
		source := folder + "/" + path
		check(os.WriteFile(source, []byte(contents), 0o644))
		if path == classes {
			opts.Classes, _ = dataset.ReadClasses(strings.NewReader(contents))
			source = folder + "/m"
		}
		data, err := dataset.Open(models[int(m)%len(models)], []string{source}, opts)
		if err == nil {
			defer data.Close()
			err = checkSamples(t, data[0])
		}
		if err != nil && !strings.Contains(err.Error(), folder) {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}

// checkSamples holds a set to what the package promises.
func checkSamples(t *testing.T, set *dataset.Set) error {
	var sample dataset.Sample
	for i := range set.Len() {
		var fresh dataset.Sample
		if err := set.Read(i, &sample); err != nil {
			return err
		}
		check(set.Read(i, &fresh))
		for port, got := range sample.Inputs {
			want := set.Signature.Func.Inputs[set.Signature.Inputs[port].Index]
			pattern := want.Dynamic
			if pattern == nil {
				pattern = want.Shape
			}
			fits := slices.EqualFunc(got.Shape, pattern, func(size, wanted int) bool { return size == wanted || wanted < 0 })
			whole := got.DType == ir.String && len(got.Strings()) == got.Shape.Elements() || len(got.Data) == got.Bytes()
			finite := !slices.ContainsFunc(got.Floats(), func(x float32) bool { return !(math.Abs(float64(x)) <= math.MaxFloat32) })
			if !fits || !whole || !finite || !bytes.Equal(got.Data, fresh.Inputs[port].Data) || set.Labelled() != (sample.Label >= 0) {
				t.Fatalf("sample %d is %+v", i, sample)
			}
		}
	}
	return nil
}

// FuzzAnnotations holds that every box which is read has a class, and a finite area.
func FuzzAnnotations(f *testing.F) {
	const photo = "d/images/val/a.png"
	forms := []struct{ path, source, seed string }{
		{"d/labels/val/a.txt", "d/images", "1 0.25 0.25 0.5 0.5\n0 0 0 0.5 0.1 0.2 0.5"},
		{"b.csv", "b.csv", "file,class,x1,y1,x2,y2\n" + photo + ",1,0,0,2,1"},
		{"b.csv", "b.csv", "file,label,cx,cy,w,h\n" + photo + ",dog,.5,.5,.2,.1"},
		{"c.json", "c.json", `{"images": [{"id": 7, "file_name": "` + photo + `", "width": 4, "height": 2}],
			"annotations": [{"image_id": 7, "category_id": 2, "bbox": [0, 0, "2", 1], "iscrowd": 1}], "categories": [{"id": 2, "name": "dog"}]}`},
	}
	for i, form := range forms {
		for _, number := range []string{"2", "1e30", "-1e308", "1e-320", "Inf", "NaN"} {
			for at := range strings.Count(form.seed, "2") {
				parts := strings.Split(form.seed, "2")
				f.Add(strings.Join(parts[:at+1], "2")+number+strings.Join(parts[at+1:], "2"), uint8(i), uint8(at))
			}
		}
	}
	folder, m := f.TempDir(), model(square)
	writeFiles(folder, withPhotos(files{}))
	f.Fuzz(func(t *testing.T, contents string, format, resize uint8) {
		form, opts := forms[int(format)%len(forms)], fitted([]string{"stretch", "pad", "crop"}[resize%3])
		opts.Classes = []string{"cat", "dog"}
		writeFiles(folder, files{form.path: contents})
		defer func() { check(os.Remove(folder + "/" + form.path)) }()
		data, err := dataset.Open(m, []string{folder + "/" + form.source}, opts)
		if err != nil {
			return
		}
		defer data.Close()
		var sample dataset.Sample
		for i := 0; i < data[0].Len() && data[0].Read(i, &sample) == nil; i++ {
			for _, b := range sample.Boxes {
				if b.Class < 0 || !(b.Left < b.Right && b.Top < b.Bottom) || math.IsInf((b.Right-b.Left)*(b.Bottom-b.Top), 0) {
					t.Errorf("sample %d has the box %+v", i, b)
				}
			}
		}
	})
}
