package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func text(s string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, s)
		return err
	}
}

func oldFile(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "out")
	if err := os.WriteFile(path, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// wantAlone checks that the file holds want, and that its folder holds nothing else.
func wantAlone(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("the file holds %.20q (%v), want %q", got, err, want)
	}
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestOldOrWhole(t *testing.T) {
	path, failure := oldFile(t), errors.New("halfway")
	if err := Check(path); err != nil {
		t.Fatal(err)
	}
	wantAlone(t, path, "old")
	err := Write(path, func(w io.Writer) error { return errors.Join(text(strings.Repeat("x", 1<<20))(w), failure) })
	if !errors.Is(err, failure) {
		t.Errorf("got %v, want the error of fill", err)
	}
	wantAlone(t, path, "old")
	if err := Write(path, text("new")); err != nil {
		t.Fatal(err)
	}
	wantAlone(t, path, "new")
}

func TestUnwritablePaths(t *testing.T) {
	file := oldFile(t)
	for _, path := range []string{filepath.Dir(file), filepath.Join(file, "below"), filepath.Join(file+"-missing", "out")} {
		for _, err := range []error{Check(path), Write(path, text("new"))} {
			if err == nil || !strings.HasPrefix(err.Error(), "cannot write "+path+": ") || strings.Contains(err.Error(), ".qtool-") {
				t.Errorf("%s: got %v", path, err)
			}
		}
	}
	wantAlone(t, file, "old")
}
