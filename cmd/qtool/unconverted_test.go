package main

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func archiveOf(member string) string {
	var file bytes.Buffer
	w := zip.NewWriter(&file)
	_, _ = w.Create(member)
	w.Close()
	return file.String()
}

func TestUnconverted(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.CopyFS("saved", fstest.MapFS{"saved_model.pb": {}}); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ path, contents, want string }{
		{"saved", "", `from_saved_model("saved")`},
		{filepath.Join("saved", "saved_model.pb"), "\x08\x01", `from_saved_model("saved")`},
		{"a.keras", archiveOf("model.weights.h5"), `load_model("a.keras"`},
		{`say "a"`, "\x89HDF\r\n\x1a\n", `load_model("say \"a\""`},
		{"weights.bin", archiveOf("weights/data.pkl"), `torch.load("weights.bin"`},
		{"old.PTH", "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46", "litert_torch.convert"},
		{"a.pt2", archiveOf("a/archive_format"), "torch.export.load"},
		{"a", "\x98\x01\x00\x00\x00\x00\x00\x00{\"w\"", "safetensors"},
		{"it's.model", "\x08\x08\x12\x07pytorch", `onnx2tf -i 'it'\''s.model'`},
		{"frozen.pb", "\x0a\x20\x0a\x05input", "from_frozen_graph"},
		{"samples.npz", archiveOf("x.npy"), ""},
		{"misnamed.onnx", "\x1c\x00\x00\x00TFL3", ""},
		{"pointer.onnx", "version https://git-lfs", ""},
		{"missing.onnx", "", ""},
	} {
		err := unconverted(c.path, []byte(c.contents))
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.path, err, c.want)
		}
	}
}
