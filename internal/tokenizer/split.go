package tokenizer

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// splitter cuts a text into words, none of them empty. first says that nothing precedes the text.
type splitter func(text string, first bool) ([]string, error)

// behaviors say whether two neighbours stay one word, given whether each is a match.
var behaviors = map[string]func(left, right bool) bool{
	"Removed":            func(_, _ bool) bool { return false },
	"Isolated":           func(_, _ bool) bool { return false },
	"Contiguous":         func(left, right bool) bool { return left == right },
	"MergedWithPrevious": func(left, right bool) bool { return !left && right },
	"MergedWithNext":     func(left, right bool) bool { return left && !right },
}

func (s *step) splitter() (splitter, error) {
	switch s.Type {
	case "Split":
		find, err := s.finder()
		if err == nil && behaviors[s.Behavior] == nil {
			err = refuse("the behavior %.40q of Split", s.Behavior)
		}
		return splitAt(find, s.Behavior, s.Invert), err
	case "Digits":
		if s.IndividualDigits {
			return splitAt(findRunes(unicode.IsNumber), "Isolated", false), nil
		}
		return splitAt(findRunes(unicode.IsNumber), "Contiguous", false), nil
	case "BertPreTokenizer":
		isolate := splitAt(findRunes(func(r rune) bool { return unicode.IsSpace(r) || isPunctuation(r) }), "Isolated", false)
		return func(text string, first bool) ([]string, error) {
			words, err := isolate(text, first)
			return slices.DeleteFunc(words, func(word string) bool { return strings.TrimSpace(word) == "" }), err
		}, nil
	case "ByteLevel":
		return s.byteLevel()
	case "Metaspace":
		return s.metaspace()
	}
	return nil, refuse("the pre-tokenizer %.40q", s.Type)
}

func splitAt(find finder, behavior string, invert bool) splitter {
	joins := behaviors[behavior]
	return func(text string, _ bool) (words []string, _ error) {
		matches, err := find(text)
		var word span
		var wasMatch bool
		emit := func() {
			if word.start < word.end && (behavior != "Removed" || !wasMatch) {
				words = append(words, text[word.start:word.end])
			}
		}
		advance := func(end int, isMatch bool) {
			if !joins(wasMatch, isMatch) {
				emit()
				word.start = word.end
			}
			word.end, wasMatch = end, isMatch
		}
		for _, match := range matches {
			if word.end < match.start {
				advance(match.start, invert)
			}
			advance(match.end, !invert)
		}
		if word.end < len(text) {
			advance(len(text), invert)
		}
		emit()
		return words, err
	}
}

func whole(text string, _ bool) ([]string, error) { return []string{text}, nil }

// byteLetters gives each byte a visible character: its own, or else the next from U+0100 on.
var byteLetters, letterBytes = func() (letters [256]rune, bytes map[rune]byte) {
	bytes, spare := map[rune]byte{}, rune(len(letters))
	for b := range letters {
		if letters[b] = rune(b); b == ' ' || !unicode.IsPrint(rune(b)) {
			letters[b] = spare
			spare++
		}
		bytes[letters[b]] = byte(b)
	}
	return letters, bytes
}()

const gpt2Words = `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`

func (s *step) byteLevel() (splitter, error) {
	find, err := findPattern(gpt2Words)
	split := whole
	if unlessFalse(s.UseRegex) {
		split = splitAt(find, "Isolated", false)
	}
	return func(text string, first bool) ([]string, error) {
		if unlessFalse(s.PrefixSpace) && text[0] != ' ' {
			text = " " + text
		}
		words, err := split(text, first)
		var spelled []byte
		for i, word := range words {
			spelled = spelled[:0]
			for _, b := range []byte(word) {
				spelled = utf8.AppendRune(spelled, byteLetters[b])
			}
			words[i] = string(spelled)
		}
		return words, err
	}, err
}

// scheme says which texts Metaspace puts a space before.
func (s *step) scheme() string {
	if !unlessFalse(s.PrefixSpace) {
		return "never"
	}
	return cmp.Or(s.PrependScheme, "always")
}

func (s *step) metaspace() (splitter, error) {
	scheme, split := s.scheme(), whole
	if !slices.Contains([]string{"always", "first", "never"}, scheme) {
		return nil, refuse("the scheme %.40q of Metaspace", scheme)
	} else if utf8.RuneCountInString(s.Replacement) != 1 {
		return nil, errors.New("its Metaspace has no character for a space")
	}
	if unlessFalse(s.Split) {
		split = splitAt(findString(s.Replacement), "MergedWithNext", false)
	}
	return func(text string, first bool) ([]string, error) {
		text = strings.ReplaceAll(text, " ", s.Replacement)
		if (scheme == "always" || scheme == "first" && first) && !strings.HasPrefix(text, s.Replacement) {
			text = s.Replacement + text
		}
		return split(text, first)
	}, nil
}
