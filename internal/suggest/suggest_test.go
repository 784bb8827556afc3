package suggest

import "testing"

func TestHint(t *testing.T) {
	names := []string{"quantize", "compare", "calibrate", "conv_1", "conv_12", "conv_1"}
	for name, want := range map[string]string{
		"qunatize": `; did you mean "quantize"?`,
		"COMPARE":  `; did you mean "compare"?`,
		"conv12":   `; did you mean "conv_12" or "conv_1"?`,
		"xyz":      "",
		"":         "",
	} {
		if got := Hint(name, names); got != want {
			t.Errorf("Hint(%q) = %q, want %q", name, got, want)
		}
	}
}
