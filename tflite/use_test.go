package tflite_test

import (
	"testing"

	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/tflite"
)

func init() {
	tflite.Use = func(t *testing.T, m *ir.Module) {
		if err := rewrite.Canonicalize(m); err != nil {
			t.Error(err)
		}
	}
}
