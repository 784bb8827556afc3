package bundle

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/cmd/qtool/internal/bundle/bundletest"
)

type part = bundletest.Part

func model(name, contents string) part {
	return part{Kind: bundletest.Model, Name: name, Data: []byte("\x1c\x00\x00\x00TFL3" + contents)}
}

var (
	litertlm = bundletest.LiteRTLM(
		part{Kind: bundletest.Metadata, Data: []byte{0x0a, 7, 0x0a, 5, 0x0a, 3, 2, 0xac, 0x02}}, // start_token { token_ids { ids: [2, 300] } }
		model("tf_lite_prefill_decode", "decoder"), part{Kind: bundletest.Opaque, Data: []byte("kept")},
		model("TF_LITE_EMBEDDER", "embedder"), bundletest.Deflated([]byte("{}")))
	task = bundletest.Task(model("TF_LITE_PREFILL_DECODE", "decoder"), part{Name: "METADATA", Data: []byte("kept")},
		part{Name: "TOKENIZER_MODEL", Data: []byte("{}")}, part{Name: "hands.task", Data: bundletest.Task(model("palm.tflite", "palm"))})
)

func mustRead(t *testing.T, data []byte) *Bundle {
	t.Helper()
	b, err := Read(data)
	if err != nil || b == nil {
		t.Fatalf("got %v, %v", b, err)
	}
	return b
}

func written(t *testing.T, b *Bundle) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := b.Write(&file); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestReplacesEachModelAndKeepsTheRest(t *testing.T) {
	for _, c := range []struct {
		file      []byte
		names     []string
		alignment int
	}{{litertlm, []string{Decoder, "embedder"}, SectionAlignment}, {task, []string{Decoder, "hands.task/palm.tflite"}, 16}} {
		for i, name := range c.names {
			b, replacement := mustRead(t, c.file), model("", strings.Repeat("new", 9001)).Data
			other := b.Models[1-i].Data
			b.Model(name).Data = replacement
			file := written(t, b)
			b = mustRead(t, file)
			if !slices.Equal(b.Names(), c.names) || !bytes.Equal(b.Models[i].Data, replacement) || !bytes.Equal(b.Models[1-i].Data, other) {
				t.Errorf("after replacing %s, the models are %q", name, b.Names())
			}
			if tokenizer, err := b.Tokenizer(); string(tokenizer) != "{}" || !bytes.Contains(file, []byte("kept")) {
				t.Errorf("after replacing %s, a section is lost: %v", name, err)
			}
			if at := bytes.Index(file, replacement); at%c.alignment != 0 {
				t.Errorf("%s begins at byte %d", name, at)
			}
		}
	}
}

func TestOtherReadersOpenAWrittenTask(t *testing.T) {
	file := written(t, mustRead(t, task))
	archive, err := zip.NewReader(bytes.NewReader(file), int64(len(file)))
	if err != nil || len(archive.File) != 4 {
		t.Fatal(archive, err)
	}
	for _, f := range archive.File {
		contents, err := f.Open()
		if err == nil {
			_, err = io.ReadAll(contents) // This tests the checksum.
		}
		if err != nil {
			t.Errorf("%s: %v", f.Name, err)
		}
	}
}

func TestStartToken(t *testing.T) {
	if b := mustRead(t, litertlm); !slices.Equal(b.StartTokens, []int{2, 300}) {
		t.Errorf("the ids are %v", b.StartTokens)
	}
	if b := mustRead(t, bundletest.LiteRTLM(part{Kind: bundletest.Metadata, Data: []byte("\x0a\x05\x12\x03<s>")})); b.StartText != "<s>" {
		t.Errorf("the text is %q", b.StartText)
	}
}

func TestOtherFilesAreNoBundles(t *testing.T) {
	labels := part{Name: "labels.txt", Data: []byte("cat")}
	for _, file := range [][]byte{nil, []byte("text"), bundletest.Task(labels), append(model("", "").Data, task...)} {
		if b, err := Read(file); b != nil || err != nil {
			t.Errorf("%q gives %v, %v", file, b, err)
		}
	}
}

func TestDamage(t *testing.T) {
	changed := func(file []byte, at int, data ...byte) []byte {
		return slices.Replace(slices.Clone(file), at, at+len(data), data...)
	}
	for want, file := range map[string][]byte{
		"ends within its header":       litertlm[:20],
		"format version 2":             changed(litertlm, versionAt, 2),
		"its header should end at":     litertlm[:100],
		"header points outside itself": changed(litertlm, header, 0xff, 0xff),
		"section 5 should lie from":    litertlm[:len(litertlm)-1],
		"no sound list of its files":   task[:len(task)-30],
		"does not match its checksum":  changed(task, bytes.Index(task, []byte("decoder")), 'D'),
	} {
		if _, err := Read(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	}
	tokenizer := bundletest.Deflated([]byte("{}"))
	for _, tokenizer.Data = range [][]byte{nil, tokenizer.Data[:12], append(binary.LittleEndian.AppendUint64(nil, 3), tokenizer.Data[8:]...)} {
		if _, err := mustRead(t, bundletest.LiteRTLM(tokenizer)).Tokenizer(); err == nil || !strings.Contains(err.Error(), "tokenizer is damaged") {
			t.Errorf("the tokenizer %q gives %v", tokenizer.Data, err)
		}
	}
}

// FuzzRead holds that a bundle which can be read can be written, and then has the same models.
func FuzzRead(f *testing.F) {
	f.Add(litertlm)
	f.Add(task)
	f.Fuzz(func(t *testing.T, data []byte) {
		b, err := Read(data)
		if err != nil || b == nil {
			return
		}
		if b.Tokenizer != nil {
			_, _ = b.Tokenizer()
		}
		same := func(a, b *Section) bool { return a.Name == b.Name && bytes.Equal(a.Data, b.Data) }
		if again := mustRead(t, written(t, b)); !slices.EqualFunc(b.Models, again.Models, same) {
			t.Errorf("the models %q became %q", b.Names(), again.Names())
		}
	})
}
