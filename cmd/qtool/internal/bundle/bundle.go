// Package bundle reads the files that hold several models, .litertlm and MediaPipe's .task, and writes them again with
// other models in the place of some. All else in them is kept byte for byte.
package bundle

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
)

// Decoder is the name of the model that takes prompts and tokens.
const Decoder = "prefill_decode"

// Bundle is a file of sections.
type Bundle struct {
	// Models lists the sections that are .tflite models.
	Models []*Section
	// Tokenizer gives the contents of a tokenizer.json or a SentencePiece model. It is nil if there is none.
	Tokenizer func() ([]byte, error)
	// StartTokens, or else StartText, is what the runtime puts before each prompt.
	StartTokens []int
	StartText   string

	write func(io.Writer) error
}

// Section is a part of a bundle. Write takes its Data as they then are.
type Section struct {
	Name string
	Data []byte
}

// Read returns nil for a file that is no bundle. The sections are parts of data.
func Read(data []byte) (b *Bundle, err error) {
	if bytes.HasPrefix(data, []byte(magic)) {
		b, err = readLiteRTLM(data)
	} else {
		b, err = readTask(data, 0)
	}
	if err != nil {
		return nil, fmt.Errorf("the bundle is damaged or cut short: %w; download or export it again", err)
	} else if b == nil {
		return nil, nil
	}
	taken := map[string]bool{}
	for _, s := range b.Models {
		s.Name = graph.FreeName(s.Name, taken)
	}
	return b, nil
}

// Write writes the bundle with the data that its sections now have.
func (b *Bundle) Write(w io.Writer) error { return b.write(w) }

// Model returns the model of a name, or nil.
func (b *Bundle) Model(name string) *Section {
	if at := slices.Index(b.Names(), name); at >= 0 {
		return b.Models[at]
	}
	return nil
}

// Names lists those of the models.
func (b *Bundle) Names() []string {
	return lists.Map(b.Models, func(s *Section) string { return s.Name })
}

func isModel(data []byte) bool { return len(data) >= 8 && string(data[4:8]) == "TFL3" }

// modelName drops what both formats put before the role of a language model's part.
func modelName(name string) string {
	if role, ok := strings.CutPrefix(strings.ToLower(name), "tf_lite_"); ok {
		return role
	}
	return name
}
