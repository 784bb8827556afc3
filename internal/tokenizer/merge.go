package tokenizer

import (
	"cmp"
	"container/heap"
	"iter"
	"unicode/utf8"
)

// symbol is a piece of a word. Its id is -1 if the vocabulary lacks it.
type symbol struct {
	text string
	id   int
}

// merger joins neighbouring symbols, lowest rank first and then from the left.
type merger struct {
	pair func(left, right symbol) (merged symbol, rank float64, ok bool)
	// neighbours holds the characters that follow each other in some piece. No merge crosses any other two,
	// so a text that is one long word is still merged in short runs.
	neighbours map[[2]rune]bool
}

func neighboursIn(pieces iter.Seq[string]) map[[2]rune]bool {
	neighbours := map[[2]rune]bool{}
	for piece := range pieces {
		for runes := []rune(piece); len(runes) > 1; runes = runes[1:] {
			neighbours[[2]rune(runes)] = true
		}
	}
	return neighbours
}

// merge passes what becomes of the symbols to emit.
func (m merger) merge(symbols iter.Seq[symbol], emit func(symbol)) {
	var run []link
	var last rune
	for s := range symbols {
		if first, _ := utf8.DecodeRuneInString(s.text); !m.neighbours[[2]rune{last, first}] {
			m.mergeRun(run, emit)
			run = run[:0]
		}
		run = append(run, link{s, len(run) - 1, len(run) + 1})
		last, _ = utf8.DecodeLastRuneInString(s.text)
	}
	m.mergeRun(run, emit)
}

// link is a symbol in a list. One that was merged into the one before has no next.
type link struct {
	symbol
	previous, next int
}

func (m merger) mergeRun(run []link, emit func(symbol)) {
	var queue candidates
	offer := func(left int) {
		if left < 0 || run[left].next == len(run) {
			return
		}
		right := run[run[left].next]
		if merged, rank, ok := m.pair(run[left].symbol, right.symbol); ok {
			heap.Push(&queue, &candidate{merged, rank, left, right.next})
		}
	}
	for left := range run {
		offer(left)
	}
	for len(queue) > 0 {
		c := heap.Pop(&queue).(*candidate)
		left := &run[c.left]
		if left.next < 0 || left.next == len(run) || run[left.next].next != c.end {
			continue // One of the two has been merged since.
		}
		run[left.next].next = -1
		if left.symbol, left.next = c.merged, c.end; c.end < len(run) {
			run[c.end].previous = c.left
		}
		offer(left.previous)
		offer(c.left)
	}
	for at := 0; at < len(run); at = run[at].next {
		emit(run[at].symbol)
	}
}

// candidate is a merge of the links from left up to end.
type candidate struct {
	merged    symbol
	rank      float64
	left, end int
}

type candidates []*candidate

func (c candidates) Len() int      { return len(c) }
func (c candidates) Swap(i, j int) { c[i], c[j] = c[j], c[i] }
func (c *candidates) Push(x any)   { *c = append(*c, x.(*candidate)) }

func (c candidates) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(c[i].rank, c[j].rank), c[i].left-c[j].left) < 0
}

func (c *candidates) Pop() any {
	last := (*c)[len(*c)-1]
	*c = (*c)[:len(*c)-1]
	return last
}
