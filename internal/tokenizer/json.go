package tokenizer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/lists"
)

// file is a tokenizer.json.
type file struct {
	Added         []addedToken `json:"added_tokens"`
	Normalizer    *step
	PreTokenizer  *step `json:"pre_tokenizer"`
	PostProcessor *step `json:"post_processor"`
	Model         *model
	Truncation    struct{ Direction string }
	Padding       struct {
		Direction string
		ID        *int `json:"pad_id"`
	}
}

type model struct {
	Type          string
	Vocab, Merges json.RawMessage // Their forms depend on the type.
	Dropout       float64
	Unknown       *string `json:"unk_token"`
	Prefix        string  `json:"continuing_subword_prefix"`
	Suffix        string  `json:"end_of_word_suffix"`
	LongestWord   *int    `json:"max_input_chars_per_word"`
	FuseUnknown   bool    `json:"fuse_unk"`
	ByteFallback  bool    `json:"byte_fallback"`
	IgnoreMerges  bool    `json:"ignore_merges"`
}

// step has the fields of every kind of normalizer, pre-tokenizer and post-processor.
type step struct {
	Type                                   string
	Normalizers, Pretokenizers, Processors []*step

	Pattern                                 struct{ String, Regex *string }
	Content, Prepend, Behavior, Replacement string
	Invert, Lowercase                       bool
	Split                                   *bool
	CleanText                               bool   `json:"clean_text"`
	Chinese                                 bool   `json:"handle_chinese_chars"`
	StripAccents                            *bool  `json:"strip_accents"`
	PrefixSpace                             *bool  `json:"add_prefix_space"`
	UseRegex                                *bool  `json:"use_regex"`
	PrependScheme                           string `json:"prepend_scheme"`
	IndividualDigits                        bool   `json:"individual_digits"`

	Cls, Sep [2]any
	Single   []map[string]struct {
		ID      string
		Segment int `json:"type_id"`
	}
	Special map[string]struct{ IDs []int } `json:"special_tokens"`
}

// flat lists the steps in nested sequences.
func (s *step) flat() []*step {
	if s == nil {
		return nil
	} else if s.Type != "Sequence" {
		return []*step{s}
	}
	return slices.Concat(lists.Map(slices.Concat(s.Normalizers, s.Pretokenizers, s.Processors), (*step).flat)...)
}

func unlessFalse(option *bool) bool { return option == nil || *option }

// wordEncoder gives the ids of a word.
type wordEncoder func(word string) []int

func parseJSON(data []byte) (*Tokenizer, error) {
	var f file
	if err := json.Unmarshal(data, &f); err != nil {
		return nil, err
	} else if f.Model == nil {
		return nil, errors.New(`it has no "model"`)
	}
	vocab, word, err := f.Model.parse()
	if err != nil {
		return nil, err
	}
	p, err := newPipeline(f.Normalizer.flat(), f.PreTokenizer.flat(), word)
	if err != nil {
		return nil, err
	}
	t := &Tokenizer{encode: p.encode, join: f.joiner(), cutsLeft: f.Truncation.Direction == "Left", padsLeft: f.Padding.Direction == "Left"}
	if t.pieces, err = piecesOf(vocab); err != nil {
		return nil, err
	}
	if err := p.add(f.Added, vocab, t); err != nil {
		return nil, err
	}
	for _, s := range f.PostProcessor.flat() {
		if err := t.surround(s); err != nil {
			return nil, err
		}
	}
	for _, name := range []string{"<|endoftext|>", "<pad>", "[PAD]"} { // Most files leave it to another to say which.
		if id := slices.Index(t.pieces, name); id >= 0 {
			t.Pad = id
		}
	}
	t.Pad = *cmp.Or(f.Padding.ID, &t.Pad)
	return t, nil
}

func (m *model) parse() (vocab map[string]int, word wordEncoder, err error) {
	switch { // Early files give no type.
	case m.Type != "":
	case m.Merges != nil:
		m.Type = "BPE"
	case m.LongestWord != nil:
		m.Type = "WordPiece"
	case m.Vocab == nil:
		return nil, nil, errors.New("it has no vocabulary")
	case m.Vocab[0] == '[':
		m.Type = "Unigram"
	default:
		m.Type = "WordLevel"
	}
	build := map[string]func(map[string]int) (wordEncoder, error){"BPE": m.bpe, "WordPiece": m.wordPiece}[m.Type]
	if build == nil {
		return nil, nil, refuse("a tokenizer of the type %.40q", m.Type)
	}
	if err := json.Unmarshal(m.Vocab, &vocab); err != nil {
		return nil, nil, fmt.Errorf("its vocabulary: %w", err)
	}
	if m.Unknown != nil {
		if _, ok := vocab[*m.Unknown]; !ok {
			return nil, nil, fmt.Errorf("the token %.40q for unknown text is not in the vocabulary", *m.Unknown)
		}
	}
	word, err = build(vocab)
	return vocab, word, err
}

func piecesOf(vocab map[string]int) ([]string, error) {
	const mostGaps = 1 << 16
	pieces, size := make([]string, len(vocab)+mostGaps), 0
	for piece, id := range vocab {
		if id < 0 || id >= len(pieces) || pieces[id] != "" {
			return nil, fmt.Errorf("the id %d is out of range or given twice", id)
		}
		pieces[id], size = piece, max(size, id+1)
	}
	return pieces[:size], nil
}

// surround takes the special tokens of a post-processor.
func (t *Tokenizer) surround(s *step) error {
	var sides [2][]int
	switch s.Type {
	case "ByteLevel": // It changes only offsets.
	case "BertProcessing", "RobertaProcessing":
		for side, token := range [][2]any{s.Cls, s.Sep} {
			id, ok := token[1].(float64)
			if !ok {
				return errors.New("its post-processor lacks a token")
			}
			sides[side] = []int{int(id)}
		}
		t.skipsPad = s.Type == "RobertaProcessing"
	case "TemplateProcessing":
		side := 0
		for _, item := range s.Single {
			text, isText := item["Sequence"]
			token := item["SpecialToken"]
			special, known := s.Special[token.ID]
			switch {
			case text.Segment != 0 || token.Segment != 0 || isText && side == 1:
				return refuse("a template with several segments for one text")
			case isText:
				side = 1
			case !known:
				return fmt.Errorf("its template has the unknown token %.40q", token.ID)
			default:
				sides[side] = append(sides[side], special.IDs...)
			}
		}
		if side == 0 {
			return errors.New("its template has no place for the text")
		}
	default:
		return refuse("the post-processor %.40q", s.Type)
	}
	t.Before, t.After = append(sides[0], t.Before...), append(t.After, sides[1]...)
	return nil
}
