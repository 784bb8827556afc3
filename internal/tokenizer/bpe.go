package tokenizer

import (
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/lists"
)

func (m *model) bpe(vocab map[string]int) (wordEncoder, error) {
	if m.Dropout != 0 {
		return nil, refuse("BPE with dropout")
	} else if m.Prefix+m.Suffix != "" {
		return nil, refuse("BPE that marks parts of words with %.40q", m.Prefix+m.Suffix)
	}
	pairs, err := m.pairs()
	if err != nil {
		return nil, fmt.Errorf("its merges: %w", err)
	}
	type rule struct {
		merged symbol
		rank   float64
	}
	rules := make(map[[2]int]rule, len(pairs))
	for rank, pair := range pairs {
		joined := strings.Join(pair, "")
		if len(pair) != 2 || slices.ContainsFunc([]string{pair[0], pair[1], joined}, func(piece string) bool { _, ok := vocab[piece]; return !ok }) {
			return nil, fmt.Errorf("merge %d is not of two pieces of the vocabulary into a third", rank+1)
		}
		rules[[2]int{vocab[pair[0]], vocab[pair[1]]}] = rule{symbol{joined, vocab[joined]}, float64(rank)}
	}
	merger := merger{neighbours: neighboursIn(maps.Keys(vocab)), pair: func(left, right symbol) (symbol, float64, bool) {
		rule, ok := rules[[2]int{left.id, right.id}]
		return rule.merged, rule.rank, ok
	}}
	return func(word string) (ids []int) {
		if id, ok := vocab[word]; ok && m.IgnoreMerges {
			return []int{id}
		}
		merger.merge(m.symbols(word, vocab), func(s symbol) { ids = append(ids, s.id) })
		return ids
	}, nil
}

// pairs reads merges that are spelled ["a", "b"] or "a b".
func (m *model) pairs() (pairs [][]string, err error) {
	if json.Unmarshal(m.Merges, &pairs) == nil {
		return pairs, nil
	}
	var lines []string
	err = json.Unmarshal(m.Merges, &lines)
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "#version") })
	return lists.Map(lines, func(line string) []string { return strings.Split(line, " ") }), err
}

// symbols yields a word's characters. One that the vocabulary lacks becomes bytes, or the unknown token, or nothing.
func (m *model) symbols(word string, vocab map[string]int) iter.Seq[symbol] {
	return func(yield func(symbol) bool) {
		unknown := false // As in the reference, it waits for the next known character.
		settle := func() {
			if unknown {
				unknown = false
				yield(symbol{*m.Unknown, vocab[*m.Unknown]})
			}
		}
		for character := range strings.SplitSeq(word, "") {
			if id, ok := vocab[character]; ok {
				settle()
				yield(symbol{character, id})
			} else if bytes := bytesOf(character, vocab); m.ByteFallback && bytes != nil {
				slices.Values(bytes)(yield)
			} else if m.Unknown != nil {
				if !m.FuseUnknown {
					settle()
				}
				unknown = true
			}
		}
		settle()
	}
}

// bytesOf spells a text in pieces such as <0x0A>. It returns nil if the vocabulary lacks one.
func bytesOf(text string, vocab map[string]int) (symbols []symbol) {
	for _, b := range []byte(text) {
		piece := fmt.Sprintf("<0x%02X>", b)
		id, ok := vocab[piece]
		if !ok {
			return nil
		}
		symbols = append(symbols, symbol{piece, id})
	}
	return symbols
}
