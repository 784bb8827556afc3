package ir

import (
	"testing"

	"github.com/qtool-dev/qtool/internal/ops"
)

func TestTypeOptionsNameEveryType(t *testing.T) {
	names := ops.Named("CAST").Field("in_data_type").Enum
	if len(names) != len(dtypes) {
		t.Fatalf("the op table has %d types, want %d", len(names), len(dtypes))
	}
	for code, name := range names {
		if name != DType(code).String() {
			t.Errorf("type %d is %s in the op table, want %s", code, name, DType(code))
		}
	}
}
