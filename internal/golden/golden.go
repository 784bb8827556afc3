// Package golden runs tests whose cases are a module in the text form and the text that should come of it.
package golden

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"

	"github.com/qtool-dev/qtool/ir"
)

// Updating reports whether tests should rewrite what they expect, which UPDATE=1 asks for.
func Updating() bool { return os.Getenv("UPDATE") != "" }

// Run makes a subtest of each txtar archive that matches the pattern. It parses the archive's "in.qir", calls test
// with that module and all the archive's files, and compares the result with the file "out".
func Run(t *testing.T, pattern string, test func(t *testing.T, m *ir.Module, files map[string]string) string) {
	t.Helper()
	for _, path := range matches(t, pattern) {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			archive, files := open(t, path)
			got := test(t, Parse(t, files["in.qir"]), files)
			archive.Files = slices.DeleteFunc(archive.Files, func(file txtar.File) bool { return file.Name == "out" })
			archive.Files = append(archive.Files, txtar.File{Name: "out", Data: []byte(got)})
			File(t, path, string(txtar.Format(archive)))
		})
	}
}

// Inputs returns the "in.qir" of each archive that matches the pattern.
func Inputs(t testing.TB, pattern string) (texts []string) {
	for _, path := range matches(t, pattern) {
		_, files := open(t, path)
		texts = append(texts, files["in.qir"])
	}
	return texts
}

func matches(t testing.TB, pattern string) []string {
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("no cases match %s", pattern)
	}
	return paths
}

func open(t testing.TB, path string) (*txtar.Archive, map[string]string) {
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, file := range archive.Files {
		files[file.Name] = string(file.Data)
	}
	return archive, files
}

// File compares got with the contents of a file.
func File(t *testing.T, path, got string) {
	t.Helper()
	if Updating() {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.Split(string(want), "\n"), strings.Split(got, "\n")); diff != "" {
		t.Errorf("%s differs (-want +got); UPDATE=1 rewrites it:\n%s", path, diff)
	}
}

// Parse returns the module that a text describes.
func Parse(t testing.TB, text string) *ir.Module {
	t.Helper()
	m, err := ir.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// Repeat returns n lines made from a template, in which # stands for the line's number, from 0, and + for the next.
func Repeat(n int, template string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(strings.NewReplacer("#", strconv.Itoa(i), "+", strconv.Itoa(i+1)).Replace(template) + "\n")
	}
	return text.String()
}
