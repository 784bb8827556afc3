// Command optable prints the op table as JSON, for the conformance suite to hold against LiteRT's schema.
package main

import (
	"encoding/json"
	"log"
	"os"

	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/ops"
)

func main() {
	rows := lists.Map(ops.All(), func(op *ops.Op) map[string]any {
		return map[string]any{"Name": op.Name, "Code": op.Code, "Options": op.Options, "Versions": op.Versions}
	})
	if err := json.NewEncoder(os.Stdout).Encode(rows); err != nil {
		log.Fatal(err)
	}
}
