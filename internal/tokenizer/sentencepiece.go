package tokenizer

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/qtool-dev/qtool/internal/protobuf"
)

// The numbers of the fields of a model, a piece, the trainer's options and the normalizer's.
const (
	modelPiece, modelTrainer, modelNormalizer                        = 1, 2, 3
	pieceText, pieceScore, pieceKind                                 = 1, 2, 3
	trainerType, trainerSuffix, trainerBytes, trainerBOS, trainerPad = 3, 24, 35, 46, 48
	normalMap, normalDummy, normalSqueeze, normalEscape              = 2, 3, 4, 5
)

const (
	normalPiece = iota + 1
	unknownPiece
	controlPiece
	userPiece
	unusedPiece
	bytePiece
)

type sentencePiece struct {
	pieces  []string
	ids     map[string]int
	kinds   []uint64
	scores  []float32
	user    addedTokens
	unknown int
	// space is what a space becomes. One is added to a text if dummy is set: before it, or with suffix after it.
	space                                string
	dummy, suffix, squeeze, byteFallback bool
	characters                           characterMap
	neighbours                           map[[2]rune]bool
}

func parseMessage(data []byte) (protobuf.Message, error) {
	m, whole := protobuf.Parse(data)
	if !whole {
		return nil, errors.New("it is neither JSON nor a whole SentencePiece model")
	}
	return m, nil
}

func parseSentencePiece(data []byte) (*Tokenizer, error) {
	s := &sentencePiece{ids: map[string]int{}, space: " "}
	fields, err := parseMessage(data)
	options := map[int]protobuf.Message{}
	for _, f := range fields {
		if f.ID > modelNormalizer {
			continue
		}
		m, bad := parseMessage(f.Bytes())
		if err = cmp.Or(err, bad); f.ID == modelPiece {
			err = cmp.Or(err, s.add(m))
		} else {
			options[int(f.ID)] = append(options[int(f.ID)], m...)
		}
	}
	if err != nil || len(options) < 2 {
		return nil, cmp.Or(err, errors.New("it is empty or cut short"))
	}
	trainer, normal := options[modelTrainer], options[modelNormalizer]
	if kind := trainer.Number(trainerType, 1); kind != 2 {
		return nil, refuse("a SentencePiece model of the type %s", cmp.Or(map[uint64]string{1: "Unigram", 3: "word", 4: "char"}[kind], fmt.Sprint(kind)))
	}
	s.suffix, s.byteFallback = trainer.Number(trainerSuffix, 0) != 0, trainer.Number(trainerBytes, 0) != 0
	s.dummy, s.squeeze = normal.Number(normalDummy, 1) != 0, normal.Number(normalSqueeze, 1) != 0
	if normal.Number(normalEscape, 1) != 0 {
		s.space = spaceMark
	}
	if s.unknown = slices.Index(s.kinds, unknownPiece); s.unknown < 0 {
		return nil, errors.New("it has no piece for unknown text")
	}
	for b := 0; s.byteFallback && b <= math.MaxUint8; b++ {
		if bytesOf(string([]byte{byte(b)}), s.ids) == nil {
			return nil, fmt.Errorf("it has no piece for the byte %d", b)
		}
	}
	s.characters, err = parseCharacterMap(normal.Text(normalMap, ""))
	s.neighbours = neighboursIn(slices.Values(s.pieces))
	t := &Tokenizer{pieces: s.pieces, encode: s.encode, join: joinMarked(s.dummy && !s.suffix), Pad: s.ids[trainer.Text(trainerPad, "<pad>")]}
	if id, ok := s.ids[trainer.Text(trainerBOS, "<s>")]; ok && s.kinds[id] == controlPiece {
		t.Before = []int{id}
	}
	return t, err
}

func (s *sentencePiece) add(piece protobuf.Message) error {
	text, kind, id := piece.Text(pieceText, ""), piece.Number(pieceKind, normalPiece), len(s.pieces)
	if _, twice := s.ids[text]; twice || text == "" || !utf8.ValidString(text) {
		return fmt.Errorf("piece %d is empty, garbled or given twice", id)
	}
	s.ids[text], s.pieces, s.kinds = id, append(s.pieces, text), append(s.kinds, kind)
	s.scores = append(s.scores, math.Float32frombits(uint32(piece.Number(pieceScore, 0))))
	if kind == userPiece {
		s.user.put(text, addedToken{id: id})
	}
	return nil
}

func (s *sentencePiece) normalize(text string) string {
	var result strings.Builder
	blank, afterSpace := true, s.squeeze
	for text != "" {
		_, n := s.user.longest(text)
		part := text[:n]
		if n == 0 {
			part, n = s.characters.replace(text)
		}
		text, blank = text[n:], blank && s.squeeze && part == " "
		if afterSpace {
			part = strings.TrimLeft(part, " ")
		}
		if part != "" {
			result.WriteString(part)
			afterSpace = s.squeeze && strings.HasSuffix(part, " ")
		}
	}
	if blank {
		return ""
	}
	if text = strings.ReplaceAll(result.String(), " ", s.space); s.dummy && !s.suffix {
		text = s.space + text
	}
	if s.squeeze {
		text = strings.TrimRight(text, s.space)
	}
	if s.dummy && s.suffix {
		text += s.space
	}
	return text
}

func (s *sentencePiece) encode(text string) (ids []int, _ error) {
	halves := map[int][2]symbol{} // An unused piece may be merged further, but is taken apart if it remains.
	merger := merger{neighbours: s.neighbours, pair: func(left, right symbol) (symbol, float64, bool) {
		id, ok := s.ids[left.text+right.text]
		if ok && s.kinds[id] == unusedPiece {
			halves[id] = [2]symbol{left, right}
		}
		return symbol{s.pieces[id], id}, -float64(s.scores[id]), ok && (s.kinds[id] == normalPiece || s.kinds[id] == unusedPiece)
	}}
	var emit func(symbol)
	emit = func(piece symbol) {
		switch pair, unused := halves[piece.id]; {
		case unused:
			emit(pair[0])
			emit(pair[1])
		case piece.id >= 0 && piece.id != s.unknown:
			ids = append(ids, piece.id)
		case s.byteFallback:
			for _, b := range bytesOf(piece.text, s.ids) {
				ids = append(ids, b.id)
			}
		case ids == nil || ids[len(ids)-1] != s.unknown:
			ids = append(ids, s.unknown)
		}
	}
	for stretch, id := range s.user.divide(s.normalize(text)) {
		if id >= 0 {
			ids = append(ids, id)
		}
		merger.merge(func(yield func(symbol) bool) {
			for character := range strings.SplitSeq(stretch, "") {
				id, ok := s.ids[character]
				if !ok {
					id = -1
				}
				yield(symbol{character, id})
			}
		}, emit)
	}
	return ids, nil
}
