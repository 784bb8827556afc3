package golden

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// Listing compares what exists with a file of what was promised, a line for each thing.
// UPDATE=1 adds lines to the file, and never takes one away.
func Listing(t *testing.T, path string, existing []string) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	for _, line := range promised {
		if !slices.Contains(existing, line) {
			t.Errorf("%s promises this, so it must stay as it is: %s", path, line)
		}
	}
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(promised, existing))))
	File(t, path, strings.Join(all, "\n")+"\n")
}
