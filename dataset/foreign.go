package dataset

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/lists"
)

// foreignFormat is a format that samples often come in, and that qtool does not read.
type foreignFormat struct {
	name, extensions string
	// begins, if not nil, knows the first bytes of a file.
	begins func(start []byte) bool
	remedy string
}

const (
	toPNG = "convert each file with: magick mogrify -format png FILE"
	toWAV = "convert each file with: ffmpeg -i FILE -ar RATE OUT.wav, where RATE is the model's"
)

var foreignFormats = []foreignFormat{
	{"HEIC", ".heic .heif .hif", startsLike(`....ftyp(he[iv][cxms]|m[is]f1)`), toPNG + ", or with: heif-convert FILE OUT.png"},
	{"AVIF", ".avif", startsLike(`....ftypavi[fs]`), toPNG},
	{"GIF", ".gif", startsLike(`GIF8[79]a`), toPNG},
	{"JPEG XL", ".jxl", startsLike(`....JXL `), toPNG},
	{"Netpbm", ".pbm .pgm .ppm .pnm", nil, toPNG},
	{"FLAC", ".flac", startsLike(`fLaC\x00`), toWAV},
	{"MP3", ".mp3", isMP3, toWAV},
	{"Ogg", ".ogg .oga .opus", startsLike(`OggS\x00`), toWAV},
	{"AAC", ".m4a .aac", startsLike(`....ftypM4A`), toWAV},
	{"AIFF", ".aif .aiff", startsLike(`FORM....AIF[FC]`), toWAV},
	{"video", ".mp4 .mov .avi .mkv .webm", nil, "take its frames with: ffmpeg -i FILE -r 1 frame%04d.png, or its sound with: ffmpeg -i FILE -ar RATE OUT.wav"},
	{"Excel (xlsx or xls)", ".xlsx .xlsm .xls", startsLike(`PK\x03\x04.{26}(\[Content_Types\]|_rels/|docProps/|xl/)`),
		`save the sheet as CSV, or in Python: pandas.read_excel(FILE).to_csv("samples.csv", index=False)`},
	{"Parquet", ".parquet .pq", startsLike(`PAR1\x15`),
		`convert it in Python: pandas.read_parquet(FILE).to_json("samples.jsonl", orient="records", lines=True) if cells hold lists or text, ` +
			`and else .to_csv("samples.csv", index=False)`},
	{"TFRecord", ".tfrecord .tfrecords .record .tfrec", isTFRecord,
		"parse it in Python as for training, and pass that on: qtool.quantize(model, tf.data.TFRecordDataset(FILE).map(parse).take(500)); " +
			"or save its arrays with numpy.savez"},
	{"zip", ".zip", startsLike(`PK\x03\x04`), "unpack it with: unzip FILE -d FOLDER, and give that folder; or if numpy.savez wrote it, name it .npz"},
	{"tar", ".tar .tgz .tar.gz .tar.bz2 .tar.xz", nil, "unpack it with: tar -xf FILE, and give the folder"},
	{"gzip", ".gz", nil, "unpack it with: gunzip -k FILE"},
}

func startsLike(pattern string) func([]byte) bool {
	form := regexp.MustCompile(`(?s)^` + pattern)
	return func(start []byte) bool { // Bytes over 127 must count one each, not as UTF-8.
		return form.Match(lists.Map(start, func(b byte) byte { return min(b, 127) }))
	}
}

// isMP3 knows a tag, or a frame of layer III.
func isMP3(start []byte) bool {
	return string(start[:3]) == "ID3" && start[3] < 5 || start[0] == 0xff && start[1]&0xe6 == 0xe2
}

// isTFRecord checks the masked checksum that follows the length of the first record.
func isTFRecord(start []byte) bool {
	sum := crc32.Checksum(start[:8], crc32.MakeTable(crc32.Castagnoli))
	return bits.RotateLeft32(sum, -15)+0xa282ead8 == binary.LittleEndian.Uint32(start[8:])
}

func (f foreignFormat) Error() string {
	return fmt.Sprintf("qtool does not read %s files; %s", f.name, f.remedy)
}

var shardSuffix = regexp.MustCompile(`-\d+-of-\d+$`)

// foreignByName gives the error for a file whose extension is that of a foreign format, and otherwise nil.
func foreignByName(path string) error {
	name := shardSuffix.ReplaceAllString(strings.ToLower(filepath.Base(path)), "")
	for _, format := range foreignFormats {
		for ext := range strings.FieldsSeq(format.extensions) {
			if strings.HasSuffix(name, ext) {
				return format
			}
		}
	}
	return nil
}

// foreignByContent is [foreignByName] for a file of any name.
func foreignByContent(file io.ReaderAt) error {
	var start [64]byte
	_, _ = file.ReadAt(start[:], 0) // What cannot be read is of no format.
	for _, format := range foreignFormats {
		if format.begins != nil && format.begins(start[:]) {
			return format
		}
	}
	return nil
}

// firstForeign finds, among the first entries that are not read, one of a known format, with its error.
func firstForeign(entries []entry) (path string, err error) {
	const looked = 100
	unread := slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return kindOf(e.path) != unknownFiles })
	for _, e := range unread[:min(len(unread), looked)] {
		err := foreignByName(e.path)
		if file, failed := versionOf(e.path); err == nil && failed == nil {
			err = foreignByContent(file)
		}
		if err != nil {
			return e.path, err
		}
	}
	return "", nil
}
