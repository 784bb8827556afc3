package tokenizer

import (
	"cmp"
	"strings"
	"unicode"
)

type normalizer func(string) (string, error)

var plainNormalizers = map[string]func(string) string{
	"NFC": nfc.apply, "NFD": nfd.apply, "NFKC": nfkc.apply, "NFKD": nfkd.apply,
	"Lowercase":    lower,
	"StripAccents": func(text string) string { return without(text, isMark) },
}

func (s *step) normalizer() (normalizer, error) {
	plain := plainNormalizers[s.Type]
	switch s.Type {
	case "Replace":
		return s.replacer()
	case "BertNormalizer":
		plain = s.normalizeForBERT
	case "Prepend":
		plain = func(text string) string {
			if text == "" {
				return ""
			}
			return s.Prepend + text
		}
	}
	if plain == nil {
		return nil, refuse("the normalizer %.40q", s.Type)
	}
	return func(text string) (string, error) { return plain(text), nil }, nil
}

func (s *step) replacer() (normalizer, error) {
	find, err := s.finder()
	return func(text string) (string, error) {
		matches, err := find(text)
		var result strings.Builder
		done := 0
		for _, match := range matches {
			result.WriteString(text[done:match.start])
			result.WriteString(s.Content)
			done = match.end
		}
		return result.String() + text[done:], err
	}, err
}

// ideographs are those that the reference sets apart, which leaves out a few.
var ideographs = &unicode.RangeTable{
	R16: []unicode.Range16{{Lo: 0x3400, Hi: 0x4dbf, Stride: 1}, {Lo: 0x4e00, Hi: 0x9fff, Stride: 1}, {Lo: 0xf900, Hi: 0xfaff, Stride: 1}},
	R32: []unicode.Range32{
		{Lo: 0x20000, Hi: 0x2a6df, Stride: 1}, {Lo: 0x2a700, Hi: 0x2b81f, Stride: 1},
		{Lo: 0x2b920, Hi: 0x2ceaf, Stride: 1}, {Lo: 0x2f800, Hi: 0x2fa1f, Stride: 1},
	},
}

func (s *step) normalizeForBERT(text string) string {
	var result strings.Builder
	for _, r := range text {
		switch {
		case s.CleanText && (r == unicode.ReplacementChar || isControl(r) && !strings.ContainsRune("\t\n\r", r)):
		case s.CleanText && unicode.IsSpace(r):
			result.WriteByte(' ')
		case s.Chinese && unicode.Is(ideographs, r):
			result.WriteString(" " + string(r) + " ")
		default:
			result.WriteRune(r)
		}
	}
	if text = result.String(); *cmp.Or(s.StripAccents, &s.Lowercase) {
		text = without(nfd.apply(text), isAccent)
	}
	if s.Lowercase {
		return lower(text)
	}
	return text
}

// lower keeps the dot of İ, which is the one letter that becomes two.
func lower(text string) string { return strings.ToLower(strings.ReplaceAll(text, "İ", "i\u0307")) }

func without(text string, drop func(rune) bool) string {
	return strings.Join(strings.FieldsFunc(text, drop), "")
}
