package tokenizer

import (
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/unicode/rangetable"
)

// The reference takes categories from Unicode 8 and normal forms from Unicode 9, and leaves later characters alone.
var unicode8, unicode9 = rangetable.Assigned("8.0.0"), rangetable.Assigned("9.0.0")

func isControl(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co) && unicode.Is(unicode8, r)
}

func isMark(r rune) bool { return unicode.IsMark(r) && unicode.Is(unicode9, r) }

// moved holds the categories in Unicode 8 of the characters that have changed theirs since.
var moved = map[rune]*unicode.RangeTable{
	0x166d: unicode.P, 0x1734: unicode.Mn, 0x1885: unicode.Lo, 0x1886: unicode.Lo, 0xa9bd: unicode.Mc, 0x111c9: unicode.P,
}

func was(category *unicode.RangeTable, r rune) bool {
	if old, ok := moved[r]; ok {
		return old == category
	}
	return unicode.Is(category, r) && unicode.Is(unicode8, r)
}

func isAccent(r rune) bool { return was(unicode.Mn, r) }

func isPunctuation(r rune) bool {
	return was(unicode.P, r) || r < utf8.RuneSelf && unicode.IsSymbol(r)
}

// form is a normal form. Package norm serves only for single characters and pairs, since it breaks up long runs of marks.
type form struct {
	decomposed norm.Form
	composes   bool
}

var nfc, nfd, nfkc, nfkd = form{norm.NFD, true}, form{norm.NFD, false}, form{norm.NFKD, true}, form{norm.NFKD, false}

func (f form) apply(text string) string {
	runes := make([]rune, 0, len(text))
	for _, r := range text {
		if r < utf8.RuneSelf || !unicode.Is(unicode9, r) {
			runes = append(runes, r)
		} else {
			runes = append(runes, []rune(f.decomposed.String(string(r)))...)
		}
	}
	for start, end := 0, 0; start < len(runes); start = end + 1 {
		for end = start; end < len(runes) && combiningClass(runes[end]) > 0; {
			end++
		}
		slices.SortStableFunc(runes[start:end], func(a, b rune) int { return combiningClass(a) - combiningClass(b) })
	}
	if f.composes {
		runes = compose(runes)
	}
	return string(runes)
}

const firstMark = 0x300

func combiningClass(r rune) int {
	if r < firstMark || !unicode.Is(unicode9, r) {
		return 0
	}
	return int(norm.NFD.PropertiesString(string(r)).CCC())
}

func compose(runes []rune) []rune {
	kept, base := runes[:0], -1
	for _, r := range runes {
		class, last := combiningClass(r), len(kept)-1
		if r >= firstMark && base >= 0 && (base == last || combiningClass(kept[last]) < class) {
			if pair := []rune(norm.NFC.String(string([]rune{kept[base], r}))); len(pair) == 1 && unicode.Is(unicode9, pair[0]) {
				kept[base] = pair[0]
				continue
			}
		}
		if kept = append(kept, r); class == 0 {
			base = len(kept) - 1
		}
	}
	return kept
}
