package tokenizer

import (
	"errors"
	"slices"

	"github.com/qtool-dev/qtool/internal/lists"
)

// These keep a file from filling the memory with steps that each lengthen the text.
const (
	mostSteps       = 64
	mostGrowth      = 64
	mostReplacement = 64
)

var errGrowth = refuse("rules that make a text %d times as long", mostGrowth)

// pipeline is the way of a text through a tokenizer.json.
type pipeline struct {
	// raw holds the added tokens that are found before the text is normalized, and normal those found after.
	raw, normal addedTokens
	normalizers []normalizer
	splitters   []splitter
	word        wordEncoder
}

func newPipeline(normalizers, splitters []*step, word wordEncoder) (*pipeline, error) {
	p := &pipeline{word: word}
	steps := slices.Concat(normalizers, splitters)
	if len(steps) > mostSteps {
		return nil, refuse("a tokenizer of %d steps", len(steps))
	}
	for i, s := range steps {
		if len(s.Content)+len(s.Prepend)+len(s.Replacement) > mostReplacement {
			return nil, errGrowth
		}
		if s.PrependScheme == "first" && i > 0 { // It would need each character's place in the original.
			return nil, refuse(`the scheme "first" of Metaspace after other steps`)
		}
	}
	for _, s := range normalizers {
		n, err := s.normalizer()
		if err != nil {
			return nil, err
		}
		p.normalizers = append(p.normalizers, n)
	}
	for _, s := range splitters {
		split, err := s.splitter()
		if err != nil {
			return nil, err
		}
		p.splitters = append(p.splitters, split)
	}
	return p, nil
}

// add numbers the added tokens as the reference does, which disregards the ids in the file.
func (p *pipeline) add(tokens []addedToken, vocab map[string]int, t *Tokenizer) (err error) {
	if len(vocab) == 0 {
		return errors.New("its vocabulary is empty")
	}
	ids, next := map[string]int{}, len(vocab)
	for _, token := range tokens {
		if token.Content == "" {
			continue
		}
		var known bool
		if token.id, known = vocab[token.Content]; !known {
			if token.id, known = ids[token.Content]; !known {
				token.id = next
			}
		}
		if token.id == t.Size() {
			t.pieces = append(t.pieces, token.Content)
		}
		ids[token.Content], next = token.id, max(next, token.id+1)
		if !token.Normalized {
			p.raw.put(token.Content, token)
		} else if token.Content, err = p.normalize(token.Content); err != nil {
			return err
		} else {
			p.normal.put(token.Content, token)
		}
	}
	return nil
}

func (p *pipeline) normalize(text string) (_ string, err error) {
	most := mostGrowth * (len(text) + 1)
	for _, n := range p.normalizers {
		if text, err = n(text); err != nil {
			return "", err
		} else if len(text) > most {
			return "", errGrowth
		}
	}
	return text, nil
}

func (p *pipeline) encode(text string) (ids []int, err error) {
	first := true
	for stretch, id := range p.raw.divide(text) {
		if id >= 0 {
			ids, first = append(ids, id), false
			continue
		}
		if stretch, err = p.normalize(stretch); err != nil {
			return nil, err
		}
		for stretch, id := range p.normal.divide(stretch) {
			if id >= 0 {
				ids = append(ids, id)
			} else if ids, err = p.encodeWords(ids, stretch, first); err != nil {
				return nil, err
			}
			first = false
		}
	}
	return ids, nil
}

func (p *pipeline) encodeWords(ids []int, text string, first bool) ([]int, error) {
	words := []string{text}
	for _, split := range p.splitters {
		var finer []string
		for _, word := range words {
			parts, err := split(word, first)
			if err != nil {
				return nil, err
			}
			finer = append(finer, parts...)
		}
		if words = finer; lists.Sum(words, func(word string) int { return len(word) }) > mostGrowth*(len(text)+1) {
			return nil, errGrowth
		}
	}
	seen := map[string][]int{} // Most words of a long text come again.
	for _, word := range words {
		if seen[word] == nil {
			seen[word] = p.word(word)
		}
		ids = append(ids, seen[word]...)
	}
	return ids, nil
}
