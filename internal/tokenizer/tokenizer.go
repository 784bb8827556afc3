// Package tokenizer turns text into the ids that the libraries tokenizers and SentencePiece would give.
// It refuses a file that it cannot follow exactly.
package tokenizer

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Tokenizer may be used from several goroutines.
type Tokenizer struct {
	// Before and After are the special tokens around a text, and Pad fills what it leaves of an input.
	Before, After []int
	Pad           int

	pieces []string // by id
	encode func(text string) ([]int, error)
	join   func(pieces []string) string
	// These say which end of a text is cut and which is padded.
	cutsLeft, padsLeft bool
	// skipsPad says that positions count on from Pad, as RoBERTa's do.
	skipsPad bool
}

// unsupported names what a sound file asks for in vain.
type unsupported string

func (u unsupported) Error() string {
	return fmt.Sprintf("qtool cannot follow %s exactly; tokenize the text with the model's own library, and give the token ids as samples", string(u))
}

func refuse(format string, args ...any) error { return unsupported(fmt.Sprintf(format, args...)) }

// Parse reads a tokenizer.json or a SentencePiece model.
func Parse(data []byte) (*Tokenizer, error) {
	parse := parseSentencePiece
	if text := bytes.TrimLeft(data, "\ufeff \t\r\n"); bytes.HasPrefix(text, []byte("{")) {
		parse, data = parseJSON, text
	}
	t, err := parse(data)
	if err == nil && slices.ContainsFunc(slices.Concat(t.Before, t.After, []int{t.Pad}), func(id int) bool { return id < 0 || id >= t.Size() }) {
		err = errors.New("a special token is not in the vocabulary")
	}
	if refusal, ok := errors.AsType[unsupported](err); ok {
		return nil, refusal
	} else if err != nil {
		return nil, fmt.Errorf("damaged, or no tokenizer (%w); get the model's tokenizer.json or tokenizer.model again", err)
	}
	return t, nil
}

// Size is one more than the highest id.
func (t *Tokenizer) Size() int { return len(t.pieces) }

// Encode adds no special tokens. It fails only if the tokenizer's rules run away on the text.
func (t *Tokenizer) Encode(text string) ([]int, error) {
	return t.encode(strings.ToValidUTF8(text, "\ufffd"))
}

// Decode spells ids for a reader, special tokens too. One that the vocabulary lacks is shown as its number.
func (t *Tokenizer) Decode(ids []int) string {
	pieces := make([]string, len(ids))
	for i, id := range ids {
		if pieces[i] = fmt.Sprintf("<%d>", id); id >= 0 && id < t.Size() {
			pieces[i] = t.pieces[id]
		}
	}
	return strings.ToValidUTF8(t.join(pieces), "\ufffd")
}

// Frame is a text as an encoder takes it.
type Frame struct{ IDs, Mask, Positions []int }

// Frame puts the special tokens around a text, and cuts it so that all fit in length. It may pad them to that too.
func (t *Tokenizer) Frame(text string, length int, pad bool) (Frame, error) {
	// Of a whole book on one line, only a margin far beyond what can fit is read.
	ids, err := t.Encode(string(cut([]byte(text), 1<<16+64*length, t.cutsLeft)))
	ids = slices.Concat(t.Before, cut(ids, max(0, length-len(t.Before)-len(t.After)), t.cutsLeft), t.After)
	f := Frame{IDs: ids, Mask: slices.Repeat([]int{1}, len(ids))}
	if missing, at := length-len(ids), len(ids); pad && missing > 0 {
		if t.padsLeft {
			at = 0
		}
		f.IDs, f.Mask = slices.Insert(f.IDs, at, slices.Repeat([]int{t.Pad}, missing)...), slices.Insert(f.Mask, at, make([]int, missing)...)
	}
	last := t.Pad
	for position, id := range f.IDs {
		if t.skipsPad && id == t.Pad {
			position = t.Pad
		} else if t.skipsPad {
			last++
			position = last
		}
		f.Positions = append(f.Positions, position)
	}
	return f, err
}

func cut[T any](items []T, most int, left bool) []T {
	if most = min(most, len(items)); left {
		return items[len(items)-most:]
	}
	return items[:most]
}
