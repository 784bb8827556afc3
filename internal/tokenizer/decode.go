package tokenizer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/lists"
)

// spaceMark stands for a space in the pieces of SentencePiece.
const spaceMark = "▁"

// joiner undoes what the steps of the file did to spaces and bytes.
func (f *file) joiner() func(pieces []string) string {
	steps := slices.Concat(f.Normalizer.flat(), f.PreTokenizer.flat())
	if slices.ContainsFunc(steps, func(s *step) bool { return s.Type == "ByteLevel" }) {
		return func(pieces []string) string { return strings.Join(lists.Map(pieces, fromLetters), "") }
	}
	if prefix := f.Model.Prefix; f.Model.Type == "WordPiece" {
		return func(pieces []string) string { return strings.ReplaceAll(strings.Join(pieces, " "), " "+prefix, "") }
	}
	return joinMarked(slices.ContainsFunc(steps, func(s *step) bool { return s.Type == "Prepend" || s.Type == "Metaspace" && s.scheme() != "never" }))
}

func fromLetters(piece string) string {
	var bytes []byte
	for _, letter := range piece {
		b, ok := letterBytes[letter]
		if !ok { // An added token is spelled as it is.
			return piece
		}
		bytes = append(bytes, b)
	}
	return string(bytes)
}

func joinMarked(dummyPrefix bool) func(pieces []string) string {
	return func(pieces []string) string {
		text := strings.Join(lists.Map(pieces, func(piece string) string {
			var b byte
			if _, err := fmt.Sscanf(piece, "<0x%02X>", &b); err == nil {
				return string([]byte{b})
			}
			return strings.ReplaceAll(piece, spaceMark, " ")
		}), "")
		if dummyPrefix {
			return strings.TrimPrefix(text, " ")
		}
		return text
	}
}
