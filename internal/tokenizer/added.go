package tokenizer

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// addedToken is found in a text whole, before that is cut into words.
type addedToken struct {
	Content                    string
	LStrip, RStrip, Normalized bool
	SingleWord                 bool `json:"single_word"`
	id                         int
}

type addedTokens struct {
	byText  map[string]addedToken
	lengths [256][]int // by first byte, ascending
}

func (a *addedTokens) put(text string, token addedToken) {
	if text == "" {
		return
	} else if a.byText == nil {
		a.byText = map[string]addedToken{}
	}
	a.byText[text] = token
	if at, found := slices.BinarySearch(a.lengths[text[0]], len(text)); !found {
		a.lengths[text[0]] = slices.Insert(a.lengths[text[0]], at, len(text))
	}
}

// longest finds the token that begins a text. Its length is 0 if none does.
func (a *addedTokens) longest(text string) (addedToken, int) {
	for _, n := range slices.Backward(a.lengths[text[0]]) {
		if token, ok := a.byText[text[:min(n, len(text))]]; ok && n <= len(text) {
			return token, n
		}
	}
	return addedToken{}, 0
}

// divide yields the ids of the tokens in a text, and the stretches between them with -1.
func (a *addedTokens) divide(text string) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		done := 0
		for at := 0; at < len(text); {
			token, n := a.longest(text[at:])
			start := at
			if at += max(n, 1); n == 0 || token.SingleWord && inWord(text[:start], text[at:]) {
				continue
			}
			before := text[min(done, start):start]
			if token.LStrip {
				before = strings.TrimRightFunc(before, unicode.IsSpace)
			}
			if before != "" && !yield(before, -1) || !yield("", token.id) {
				return
			}
			if done = at; token.RStrip {
				done = len(text) - len(strings.TrimLeftFunc(text[at:], unicode.IsSpace))
			}
		}
		if done < len(text) {
			yield(text[done:], -1)
		}
	}
}

func inWord(before, after string) bool {
	left, _ := utf8.DecodeLastRuneInString(before)
	right, _ := utf8.DecodeRuneInString(after)
	return isWordPart(left) || isWordPart(right)
}

func isWordPart(r rune) bool {
	return unicode.In(r, unicode.L, unicode.Nl, unicode.Other_Alphabetic, unicode.M, unicode.Nd, unicode.Pc, unicode.Join_Control)
}
