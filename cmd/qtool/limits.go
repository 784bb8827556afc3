package main

import (
	"os"
	"strconv"

	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/tflite"
)

// readLimits lets the environment change the limits on opening a model, which every command shares.
func readLimits() error {
	for _, limit := range []struct {
		variable string
		value    *int
	}{
		{"QTOOL_MAX_OPS", &ir.MaxOps},
		{"QTOOL_MAX_CALL_DEPTH", &ir.MaxCallDepth},
		{"QTOOL_MAX_APPENDED_BYTES", &tflite.MaxAppendedBytes},
	} {
		if text := os.Getenv(limit.variable); text != "" {
			n, err := strconv.Atoi(text)
			if err != nil || n < 1 {
				return usageError("%s must be a whole number of at least 1, not %q", limit.variable, text)
			}
			*limit.value = n
		}
	}
	return nil
}
