package npy

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/qtool-dev/qtool/ir"
)

func section(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestReadsWhatNumPyWrites(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	var spool Spool
	defer spool.Close()
	refused := map[string]string{"pickled": "numpy.stack", "records": "each field", "dates": `"M8[s]"`}
	arrays := must(OpenArchive(section(must(os.ReadFile("testdata/numpy.npz"))), &spool))
	if len(arrays) != 22 {
		t.Fatalf("found %d arrays", len(arrays))
	}
	for name, open := range arrays {
		array, err := open()
		if want := refused[name]; want != "" || err != nil {
			if err == nil || want == "" || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: error %v, want %q", name, err, want)
			}
			continue
		}
		row := must(array.Row(1, nil))
		if strings.HasPrefix(name, "words") {
			if got := must(array.AsRow().Row(0, nil)).Strings(); !slices.Equal(got, []string{"a", "café", "", "b c"}) {
				t.Errorf("%s: %q", name, got)
			}
		} else if !slices.Equal(row.Shape, ir.Shape{3, 2}) || !slices.Equal(row.Floats(), []float32{6, 7, 8, 9, 10, 11}) {
			t.Errorf("%s: row 1 is %s %v", name, row.Shape, row.Floats())
		}
	}
	if litter := must(os.ReadDir(temporary)); len(litter) > 0 {
		t.Errorf("the spool is listed: %v", litter)
	}
}

func TestWriterRoundTrip(t *testing.T) {
	var file bytes.Buffer
	w := NewWriter(&file)
	err := errors.Join(
		w.Add("scalar", ir.NewTensor(ir.Shape{}, []int64{7})),
		w.Append("rows", ir.NewTensor(ir.Shape{2}, []float32{1, 2})),
		w.Append("words", ir.NewStrings(ir.Shape{1}, []string{"a"})),
		w.Append("ragged", ir.NewTensor(ir.Shape{1}, []int8{1})),
		w.Append("rows", ir.NewTensor(ir.Shape{2}, []float32{3, 4})),
		w.Append("words", ir.NewStrings(ir.Shape{1}, []string{"longer"})),
		w.Append("ragged", ir.NewTensor(ir.Shape{0}, []int8{})),
		w.Close(),
	)
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]ir.Tensor{
		"scalar":   ir.NewTensor(ir.Shape{}, []int64{7}),
		"rows":     ir.NewTensor(ir.Shape{2, 2}, []float32{1, 2, 3, 4}),
		"words":    ir.NewStrings(ir.Shape{2, 1}, []string{"a", "longer"}),
		"ragged/0": ir.NewTensor(ir.Shape{1}, []int8{1}),
		"ragged/1": ir.NewTensor(ir.Shape{0}, []int8{}),
	}
	if diff := cmp.Diff(want, must(ReadAll(section(file.Bytes()), 1))); diff != "" {
		t.Error(diff)
	}
}

func withHeader(text string) []byte {
	return append([]byte(magic+"\x01\x00"+string([]byte{byte(len(text)), 0})+text), make([]byte, 16)...)
}

var damaged = map[string][]byte{
	"not a NumPy array": []byte("hello"),
	"format version 9":  []byte(magic + "\x09\x00\x00\x00"),
	"header is damaged": withHeader("{'descr': '<f4', 'fortran_order': False, 'shape': (4294967296, 4294967296)}"),
	"takes 40 bytes":    withHeader("{'descr': '<f4', 'fortran_order': True, 'shape': (5, 2)}"),
}

func TestRefusesDamage(t *testing.T) {
	for want, file := range damaged {
		if _, err := Open(section(file), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %q", err, want)
		}
	}
	if _, err := ReadAll(section(must(os.ReadFile("testdata/numpy.npz"))), 100); !errors.Is(err, ErrSpoolFull) {
		t.Errorf("past the limit: %v", err)
	}
}

func TestLimitCoversAllArraysBeforeAnyIsUnpacked(t *testing.T) {
	file := zipped(zip.Deflate, make([]byte, 600), make([]byte, 600))
	if _, err := OpenArchive(section(file), &Spool{Limit: 1000}); !errors.Is(err, ErrSpoolFull) {
		t.Errorf("got %v", err)
	}
	huge := Raw(ir.Float32, ir.Shape{1, 1 << 40}, section(nil))
	if _, err := huge.Row(0, nil); err == nil || !strings.Contains(err.Error(), "at most") {
		t.Errorf("a huge row: %v", err)
	}
}

func TestExpectedRowsSkipTheSpool(t *testing.T) {
	row := ir.NewTensor(ir.Shape{2}, []float32{1, 2})
	var direct, spooled bytes.Buffer
	write := func(w *Writer, second ir.Tensor) error {
		return errors.Join(w.Append("y", row), w.Append("y", second), w.Close())
	}
	expecting := func(file io.Writer, rows int) *Writer {
		w := NewWriter(file)
		w.Expect("y", rows)
		return w
	}
	w := expecting(&direct, 2)
	if err := errors.Join(write(w, row), write(NewWriter(&spooled), row)); err != nil || !bytes.Equal(direct.Bytes(), spooled.Bytes()) || w.spool.size > 0 {
		t.Errorf("the files differ, or %d bytes were spooled: %v", w.spool.size, err)
	}
	if err := write(expecting(io.Discard, 2), ir.NewTensor(ir.Shape{1}, []float32{1})); !errors.Is(err, ErrRagged) {
		t.Errorf("another shape: %v", err)
	}
	if write(expecting(io.Discard, 3), row) == nil {
		t.Error("a missing row passed")
	}
}

func zipped(method uint16, arrays ...[]byte) []byte {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for i, array := range arrays {
		must(must(archive.CreateHeader(&zip.FileHeader{Name: strconv.Itoa(i) + ".npy", Method: method})).Write(array))
	}
	must(0, archive.Close())
	return file.Bytes()
}

// FuzzOpen takes its input for an archive and for an array. Whatever is read must survive being written.
func FuzzOpen(f *testing.F) {
	for _, file := range damaged {
		f.Add(file)
	}
	for _, descr := range []string{">U1", "<f2", "|S3", ">c8", "|b1"} {
		file := withHeader("{'descr': '" + descr + "', 'fortran_order': True, 'shape': (1, 2)}")
		f.Add(file)
		f.Add(zipped(zip.Store, file))
		f.Add(zipped(zip.Deflate, file))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		tensors, err := ReadAll(section(file), 1<<16)
		if err != nil {
			tensors, _ = ReadAll(section(zipped(zip.Store, file)), 1<<16)
		}
		for _, want := range tensors {
			var again bytes.Buffer
			w := NewWriter(&again)
			must(0, errors.Join(w.Add("a", want), w.Close()))
			if diff := cmp.Diff(want, must(ReadAll(section(again.Bytes()), 1))["a"]); diff != "" {
				t.Error(diff)
			}
		}
	})
}
