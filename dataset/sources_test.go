package dataset_test

import (
	"os"
	"testing"

	"github.com/qtool-dev/qtool/dataset"
)

func TestGlobs(t *testing.T) {
	const two, all = "x: uint8[1,1,2,1]", "[1,1,2,1][1 1] is 0; [1,1,2,1][2 2] is 0; [1,1,2,1][3 3] is 1"
	tree := files{
		"d/train/cat/a/deep/1.png": solid(1, 1, 1), "d/train/cat/b.PNG": solid(2, 2, 2), "d/train/dog/c.png": solid(3, 3, 3),
		"d/train/.ipynb_checkpoints/d.png": solid(4, 4, 4), "d/train/dog/.ipynb_checkpoints/e.png": solid(5, 5, 5), "d/train/__MACOSX/f.png": "",
		"e/train/cat/a.png": solid(1, 1, 1), "e/val/dog/a.png": solid(2, 2, 2), "f [1]/a.png": solid(1, 1, 1),
	}
	cases := []openCase{
		{sources: "d/train/*/*.png", want: "[1,1,2,1][2 2] is 0; [1,1,2,1][3 3] is 1"},
		{sources: "d/train/.ipynb*/*.png", want: "[1,1,2,1][4 4]..."},
		{sources: "d/train/dog/**/*.png", want: "[1,1,2,1][3 3]"},
		{sources: "e/**/*.png", want: "[1,1,2,1][1 1] is 0; [1,1,2,1][2 2] is 1"},
		{sources: "**/deep/*.png", want: "[1,1,2,1][1 1]"},
		{sources: `f*\[1]/a.png`, want: "[1,1,2,1][1 1]..."},
		{sources: "d/**/*.jpg", want: "error: d/**/*.jpg: no file matches"},
		{sources: "d/**/[", want: "error: d/**/[: syntax error..."},
	}
	for _, pattern := range []string{"d/train/**/*.png", "./d/**/*.png", "d/**", "d/**.png", "d/**/**/*.png", "d/train/*/**/*.png", "d/tr**/*.png", "d/train/*", "d/train/*/"} {
		cases = append(cases, openCase{sources: pattern, want: all})
	}
	for i := range cases {
		cases[i].name, cases[i].model, cases[i].files = cases[i].sources, two, tree
	}
	runCases(t, cases)
}

func TestGlobLeavesALoopOfLinks(t *testing.T) {
	inFolder(t, files{"d/a/1.png": solid(1, 1, 1)})
	if err := os.Symlink("..", "d/a/back"); err != nil {
		t.Skip(err)
	}
	data := must(dataset.Open(model("x: uint8[1,1,2,1]"), []string{"d/**/*.png"}, dataset.Options{}))
	defer data.Close()
	if data[0].Len() != 1 {
		t.Error(data.Files())
	}
}

func TestForeignFormatsAreNamed(t *testing.T) {
	const numbers, image = "x: float32[1,2]", "x: uint8[1,1,2,1]"
	const record = "\x03\x00\x00\x00\x00\x00\x00\x00\xb0\x99\x49\x0e"
	runCases(t, []openCase{
		{model: image, files: files{"a.HEIC": ""}, want: "error: a.HEIC: qtool does not read HEIC files; convert...magick..."},
		{model: image, files: files{"a.jpg": "\x00\x00\x00\x9cftypheic"}, want: "error: a.jpg: ...HEIC..."},
		{model: image, files: files{"d/a.heif": "", "d/b.png": solid(1, 1, 1)}, want: "...note: d: read 1 file and skipped 1 of other kinds, such as d/a.heif: ...HEIC..."},
		{model: numbers, files: files{"d/yes/a.flac": "", "d/notes.txt": "1 2"}, want: "...d/yes/a.flac: ...FLAC...ffmpeg..."},
		{model: numbers, files: files{"d/a.flac": "", "d/a.txt": "what was said"}, want: "error: ...d/a.txt: ...d/a.flac: skipped, since...FLAC..."},
		{model: numbers, files: files{"d/yes/a.mp3": ""}, want: "error: d: found no samples, but files such as d/yes/a.mp3: ...MP3...ffmpeg..."},
		{model: numbers, files: files{"a.wav": "\xff\xfb\x90\x00"}, want: "error: a.wav: ...MP3..."},
		{model: numbers, files: files{"a.mp3": "", "list.csv": "file,label\na.mp3,1\n"}, sources: "list.csv", want: "error: a.mp3: ...MP3..."},
		{model: numbers, files: files{"a.zip": ""}, want: "error: a.zip: ...unzip..."},
		{model: numbers, files: files{"a.tar.gz": ""}, want: "error: a.tar.gz: ...tar -xf..."},
		{model: numbers, files: files{"a.xlsx": ""}, want: "error: a.xlsx: ...Excel...CSV..."},
		{model: numbers, files: files{"a.csv": "PAR1\x15\x04"}, want: "error: a.csv: ...Parquet...read_parquet..."},
		{model: numbers, files: files{"train.tfrecord-00000-of-00004": ""}, want: "error: ...TFRecordDataset..."},
		{model: numbers, files: files{"train-00001": record}, want: "error: ...TFRecordDataset..."},
		{model: numbers, files: files{"a.csv": "ID3,PAR1\n1,2\n"}, want: "[1,2][1 2]..."},
	})
}
