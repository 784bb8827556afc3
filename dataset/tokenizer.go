package dataset

import (
	"bytes"
	"cmp"
	"errors"
	"sync"

	"github.com/qtool-dev/qtool/internal/tokenizer"
)

var errNoTokenizer = errors.New("this is text, but the model takes tokens; name its tokenizer.json or tokenizer.model with --tokenizer, or give token ids")

// lazyTokenizer is parsed on first use, so that one that qtool cannot follow does not stop those who bring ids.
type lazyTokenizer struct {
	name  string
	file  []byte
	parse func() (*tokenizer.Tokenizer, error)
}

func newLazyTokenizer(opts TextOptions, earlier *lazyTokenizer) *lazyTokenizer {
	if opts.Tokenizer == nil && opts.TokenizerName == "" {
		return nil
	} else if earlier != nil && bytes.Equal(earlier.file, opts.Tokenizer) {
		return earlier
	}
	return &lazyTokenizer{cmp.Or(opts.TokenizerName, "the tokenizer"), opts.Tokenizer,
		sync.OnceValues(func() (*tokenizer.Tokenizer, error) { return tokenizer.Parse(opts.Tokenizer) })}
}

// Spell turns tokens into text. It reports false unless the options gave a tokenizer that can be read.
func (s *Set) Spell(tokens []int) (text string, ok bool) {
	if s.store.tokenizer == nil {
		return "", false
	}
	t, err := s.store.tokenizer.parse()
	if err != nil {
		return "", false
	}
	return t.Decode(tokens), true
}
