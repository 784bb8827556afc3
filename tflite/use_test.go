package tflite_test

import (
	"testing"

	"github.com/qtool-dev/qtool/internal/inspect"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/tflite"
)

func init() {
	tflite.Use = func(t *testing.T, m *ir.Module) {
		if inspect.Summarize(m, 0, nil).String() == "" {
			t.Error("the summary is empty")
		}
		if err := rewrite.Canonicalize(m); err != nil {
			t.Error(err)
		}
	}
}
