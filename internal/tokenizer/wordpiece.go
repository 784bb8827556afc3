package tokenizer

import (
	"errors"
	"unicode/utf8"
)

// wordPiece takes the longest piece that fits, again and again. A word that it cannot finish is unknown as a whole.
func (m *model) wordPiece(vocab map[string]int) (wordEncoder, error) {
	if m.Unknown == nil || m.LongestWord == nil {
		return nil, errors.New("its WordPiece lacks unk_token or max_input_chars_per_word")
	}
	unknown, longest := vocab[*m.Unknown], 0
	for piece := range vocab {
		longest = max(longest, len(piece))
	}
	return func(word string) (ids []int) {
		if utf8.RuneCountInString(word) > *m.LongestWord {
			return []int{unknown}
		}
		for prefix, end := "", 0; word != ""; prefix, word = m.Prefix, word[end:] {
			for end = min(len(word), longest); end > 0; end-- {
				if id, ok := vocab[prefix+word[:end]]; ok {
					ids = append(ids, id)
					break
				}
			}
			if end == 0 {
				return []int{unknown}
			}
		}
		return ids
	}, nil
}
